import type { Ref, Version } from "../../api/object.ts";
import type { Action } from "./reconciler.ts";

/** The write that adds or removes a finalizer, or none if it is already so. */
export function finalizerWrite(
  { ref, version, finalizers }: { ref: Ref; version: Version; finalizers: string[] },
  name: string,
  isWanted: boolean,
): Action[] {
  if (finalizers.includes(name) === isWanted) return [];
  const others = finalizers.filter((each) => each !== name);
  return [
    { do: "patch", ref, over: version, patch: { metadata: { finalizers: isWanted ? [...others, name] : others } } },
  ];
}
