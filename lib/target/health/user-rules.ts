// Applies a user's own health rules, which overrule Tender's.
import type { HealthCheck, HealthRules } from "../../api/health.ts";
import { groupOf, type Kind, type KubeObject, type Ref } from "../../api/object.ts";
import { CelTimeout, evaluateCel } from "../../util/cel.ts";
import { type CheckResult, current, failing, indirect, nameOf, starting } from "./result.ts";

const isInGroup = (apiVersion: string, kind: Kind): boolean => groupOf({ ...kind, apiVersion }) === groupOf(kind);

export class UserRules {
  readonly #rules: Partial<HealthRules>;
  /** A check that has run out of time once is not run on the addon's other objects. */
  readonly #tooSlow = new Map<HealthCheck, string>();

  constructor(rules: Partial<HealthRules> = {}) {
    this.#rules = rules;
  }

  ignores(ref: Ref): boolean {
    const { ignoresAll = false, ignore = [] } = this.#rules;
    return (
      ignoresAll ||
      ignore.some(
        ({ apiVersion = ref.apiVersion, kind, namespace = ref.namespace, name = ref.name }) =>
          isInGroup(apiVersion, ref) && kind === ref.kind && namespace === ref.namespace && name === ref.name,
      )
    );
  }

  /** A check for the kind comes before one for its whole group. */
  checkFor(kind: Kind): HealthCheck | undefined {
    const ofGroup = this.#rules.checks?.filter(({ apiVersion }) => isInGroup(apiVersion, kind));
    return ofGroup?.find((each) => each.kind === kind.kind) ?? ofGroup?.find((each) => !each.kind);
  }

  apply(check: HealthCheck, object: KubeObject): CheckResult {
    const name = nameOf(object);
    const holds = (expression: string | undefined): boolean => !!expression && !!evaluateCel(expression, object);
    try {
      if (this.#tooSlow.has(check)) throw new CelTimeout(this.#tooSlow.get(check));
      if (holds(check.inProgress))
        return indirect(starting("CheckPending", `${name} is in progress, by health.checks`));
      if (holds(check.failed)) return indirect(failing("CheckFailed", `${name} has failed, by health.checks`));
      const isCurrent = evaluateCel(check.current, object);
      const why =
        isCurrent === undefined ? "lacks a field that health.checks reads" : "is not current, by health.checks";
      return isCurrent ? current() : indirect(starting("CheckPending", `${name} ${why}`));
    } catch (error) {
      if (!(error instanceof CelTimeout)) throw error;
      this.#tooSlow.set(check, error.message);
      return starting("CheckPending", `the entry of health.checks for ${name} ${error.message}: simplify it`);
    }
  }
}
