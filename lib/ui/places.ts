// Addresses of the page's views.
import type { KubeObject } from "../api/object.ts";
import type { Informer } from "../kube/informer.ts";
import type { Place } from "./views.ts";

export function placeOf(view: Place["view"], hub: string, { metadata: { namespace = "", name } }: KubeObject): Place {
  return { view, hub, namespace, name };
}

export function objectAt<T extends KubeObject>(informer: Informer<T>, { namespace, name }: Place): T | undefined {
  return informer.get({ namespace, name });
}
