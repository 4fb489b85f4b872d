// Finds the inputs of a Blueprint that no rollout can hold back.

import type { BlueprintSpec } from "../../../api/blueprint.ts";
import { isPinnable } from "../../../render/kustomization.ts";

/** The live references through which a release can change on every cluster at once, with no new revision. */
export function bypassesOf({ addons }: BlueprintSpec): string[] {
  return addons.flatMap(({ chart, kustomize }, index) => {
    const { chartRef, sourceRef, valuesFrom } = chart ?? {};
    const fields = {
      "chart.chartRef": chartRef,
      "chart.sourceRef": sourceRef && sourceRef.kind !== "HelmRepository",
      "chart.valuesFrom": valuesFrom?.length,
      "kustomize.sourceRef": kustomize && !isPinnable(kustomize.sourceRef),
      "kustomize.postBuild.substituteFrom": kustomize?.postBuild?.substituteFrom?.length,
    };
    return Object.entries(fields).flatMap(([field, isOpen]) => (isOpen ? `spec.addons[${index}].${field}` : []));
  });
}
