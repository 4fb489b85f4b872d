// Renders the Secrets and the namespace metadata of one cluster's addons.
import { objectName } from "../api/fields.ts";
import { fullName, type Named } from "../api/object.ts";
import type { NamespaceMetadata } from "../api/prerequisites.ts";
import { ProblemError } from "../api/problem.ts";
import { own } from "../util/data.ts";
import { type AddonEntry, type ClusterInput, scopeOf } from "./entry.ts";
import { expandText, expandTexts } from "./variables.ts";

export interface Prerequisites {
  /** It is created if it does not exist. */
  namespace: string;
  metadata?: NamespaceMetadata;
  secrets: { name: string; from: Named }[];
}

const SECRET_NAME = objectName();

/** Undefined for an addon that needs nothing. Throws a ProblemError. */
export function renderPrerequisites(
  cluster: ClusterInput,
  entry: AddonEntry,
  namespace: string,
): Prerequisites | undefined {
  const { addon, index } = entry;
  // Unlike Helm, Flux does not create the namespace of a Kustomization.
  const needsNamespace = addon.kustomize && addon.namespace && cluster.spec.readiness !== "Flux";
  if (!addon.secrets?.length && !addon.namespaceMetadata && !needsNamespace) return undefined;
  const [scope, at] = [scopeOf(cluster, entry), ["spec", "addons", index]];
  const secrets = (addon.secrets ?? []).map(({ name, from }, position) => {
    const path = [...at, "secrets", position, "from", "name"];
    const source = expandText(from.name, scope, path);
    if (!SECRET_NAME.safeParse(source).success) throw new ProblemError(path, "does not come to the name of a Secret");
    return { name, from: { namespace: from.namespace ?? cluster.metadata.namespace, name: source } };
  });
  const metadata = addon.namespaceMetadata && expandTexts(addon.namespaceMetadata, scope, [...at, "namespaceMetadata"]);
  return { namespace, metadata, secrets };
}

/** What two addons of one namespace disagree about, if anything. */
export function disagreementOf(one: Prerequisites, other: Prerequisites): string | undefined {
  if (one.namespace !== other.namespace) return undefined;
  const secret = one.secrets.find(({ name, from }) =>
    other.secrets.some((theirs) => theirs.name === name && fullName(theirs.from) !== fullName(from)),
  );
  if (secret) return `copies another Secret to ${one.namespace}/${secret.name}`;
  const [key] = (["labels", "annotations"] as const).flatMap((field) =>
    Object.entries(one.metadata?.[field] ?? {})
      .filter(([key, value]) => (own(other.metadata?.[field], key) ?? value) !== value)
      .map(([key]) => key),
  );
  return key && `gives ${key} another value on namespace ${one.namespace}`;
}
