import { afterAll, beforeAll, describe, it } from "vitest";
import { FLUX_IN_USE } from "../sandbox/flux/index.ts";
import { type Sandbox, startSandbox } from "../sandbox/sandbox.ts";
import { fixtureIn } from "../support/fixture.ts";
import type { Running, Runtime, Settings } from "../support/runtimes.ts";
import type { Scenarios } from "./scenario.ts";
import { adoption } from "./scenarios/adoption.ts";
import { badInput } from "./scenarios/bad-input.ts";
import { changes } from "./scenarios/changes.ts";
import { clusterApi } from "./scenarios/cluster-api.ts";
import { fleet, scrambledFleet } from "./scenarios/fleet.ts";
import { gates } from "./scenarios/gates.ts";
import { healing, healingBySweep, healingScrambled } from "./scenarios/healing.ts";
import { examples, manifests, manifestsLater } from "./scenarios/manifests.ts";
import { platform } from "./scenarios/platform.ts";
import { pods, podsLater } from "./scenarios/pods.ts";
import { promises } from "./scenarios/promises.ts";
import { removal, removalScrambled } from "./scenarios/removal.ts";
import { rollouts } from "./scenarios/rollouts.ts";
import { sources } from "./scenarios/sources.ts";
import { tenancy } from "./scenarios/tenancy.ts";
import { plantSecrets, traces } from "./scenarios/traces.ts";

/** With `only`, just the scenarios of these groups run. */
export function endToEnd(runtime: Runtime, only?: Scenarios[]): void {
  let sandbox: Sandbox;
  let running: Running;
  let fixtures = 0;

  beforeAll(async () => {
    console.log(FLUX_IN_USE);
    sandbox = await startSandbox({ tenants: { a: 2, b: 1, bare: 0 } });
    running = await runtime(sandbox);
  });
  afterAll(() => sandbox?.stop());

  /** `prepare` runs once before the scenarios, whichever of them are chosen. */
  function act(title: string, settings: Settings & { prepare?: Scenarios[string] }, ...groups: Scenarios[]) {
    const chosen = groups.filter((group) => only?.includes(group) ?? true);
    if (chosen.length === 0) return;
    describe(title, () => {
      beforeAll(() => running.start(settings));
      beforeAll(async () => settings.prepare?.(await fixtureIn(sandbox, "prepared"), running));
      for (const [name, scenario] of chosen.flatMap(Object.entries)) {
        const namespace = `scene-${++fixtures}`;
        it(name, { concurrent: !settings.prepare }, async () => scenario(await fixtureIn(sandbox, namespace), running));
      }
    });
  }

  // Each sweep reconciles all that earlier scenarios left, so those that sweep come first.
  act("with the sweep", { sweep: true }, podsLater, manifestsLater, platform);
  act("with the sweep and no watcher", { sweep: true, watcher: false }, healingBySweep);
  act(
    "with every message delivered twice and out of order",
    { scramble: true },
    scrambledFleet,
    healingScrambled,
    removalScrambled,
    rollouts,
  );
  act(
    "by events and timers alone",
    {},
    healing,
    manifests,
    examples,
    removal,
    adoption,
    clusterApi,
    pods,
    fleet,
    gates,
    sources,
    changes,
    badInput,
    tenancy,
  );
  act("over planted secrets and all that came before", { sweep: true, prepare: plantSecrets }, promises, traces);
}
