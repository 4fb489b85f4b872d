// Finds the inputs of a Blueprint that no rollout can hold back.
import type { BlueprintSpec } from "../../../api/blueprint.ts";
import { hasVariable } from "../../../render/variables.ts";

const EXACT_VERSION = /^=?v?\d+\.\d+\.\d+([-+][\w.+-]+)?$/;

/** The fields through which a release can change on every cluster at once, with no new revision. */
export function bypassesOf({ addons }: BlueprintSpec): string[] {
  return addons.flatMap(({ chart }, index) => {
    if (!chart) return [];
    const { version = "*", chartRef, sourceRef, valuesFrom } = chart;
    const isFromGit = !!sourceRef && sourceRef.kind !== "HelmRepository";
    const fields = {
      version: !chartRef && !isFromGit && !EXACT_VERSION.test(version) && !hasVariable(version),
      chartRef,
      sourceRef: isFromGit,
      valuesFrom: valuesFrom?.length,
    };
    return Object.entries(fields).flatMap(([field, isOpen]) => (isOpen ? `spec.addons[${index}].chart.${field}` : []));
  });
}
