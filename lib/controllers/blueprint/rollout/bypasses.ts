// Finds the inputs of a Blueprint that no rollout can hold back.
import type { BlueprintSpec } from "../../../api/blueprint.ts";

/** The live references through which a release can change on every cluster at once, with no new revision. */
export function bypassesOf({ addons }: BlueprintSpec): string[] {
  return addons.flatMap(({ chart }, index) => {
    const { chartRef, sourceRef, valuesFrom } = chart ?? {};
    const fields = {
      chartRef,
      sourceRef: sourceRef && sourceRef.kind !== "HelmRepository",
      valuesFrom: valuesFrom?.length,
    };
    return Object.entries(fields).flatMap(([field, isOpen]) => (isOpen ? `spec.addons[${index}].chart.${field}` : []));
  });
}
