// Adds and removes finalizers.
import type { Ref, Version } from "../../api/object.ts";
import type { Action } from "./reconciler.ts";

/** The write that adds or removes a finalizer, or none if it is already so. */
export function finalizerWrite(
  { ref, version, finalizers }: { ref: Ref; version: Version; finalizers: string[] },
  name: string,
  isDesired: boolean,
): Action[] {
  if (finalizers.includes(name) === isDesired) return [];
  const others = finalizers.filter((each) => each !== name);
  return [
    {
      do: "patch",
      ref,
      precondition: version,
      patch: { metadata: { finalizers: isDesired ? [...others, name] : others } },
    },
  ];
}
