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
import { pods, podsLater } from "./scenarios/pods.ts";
import { promises } from "./scenarios/promises.ts";
import { removal, removalScrambled } from "./scenarios/removal.ts";
import { rollouts } from "./scenarios/rollouts.ts";
import { sources } from "./scenarios/sources.ts";
import { tenancy } from "./scenarios/tenancy.ts";
import { secretsPlanted, traces } from "./scenarios/traces.ts";

export function endToEnd(runtime: Runtime): void {
  let sandbox: Sandbox;
  let running: Running;
  let fixtures = 0;

  beforeAll(async () => {
    console.log(FLUX_IN_USE);
    sandbox = await startSandbox({ tenants: { a: 2, b: 1, bare: 0 } });
    running = await runtime(sandbox);
  });
  afterAll(() => sandbox?.stop());

  function act(title: string, settings: Settings & { concurrent: boolean }, ...groups: Scenarios[]) {
    describe(title, () => {
      beforeAll(() => running.start(settings));
      for (const [name, scenario] of groups.flatMap(Object.entries)) {
        const namespace = `scene-${++fixtures}`;
        it(name, { concurrent: settings.concurrent }, async () =>
          scenario(await fixtureIn(sandbox, namespace), running),
        );
      }
    });
  }

  act(
    "by events and timers alone",
    { concurrent: true },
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
    healing,
  );
  act(
    "with every message delivered twice and out of order",
    { scramble: true, concurrent: true },
    scrambledFleet,
    healingScrambled,
    removalScrambled,
    rollouts,
  );
  act("with the sweep", { sweep: true, concurrent: true }, podsLater, manifestsLater, secretsPlanted);
  act("with the sweep and no watcher", { sweep: true, watcher: false, concurrent: true }, healingBySweep);
  act("over all that came before", { sweep: true, concurrent: false }, promises, traces);
}
