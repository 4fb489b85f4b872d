// One run: a fleet and its users' edits, under faults and then without, until it is quiet.

import { deepStrictEqual } from "node:assert";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { reconcilers } from "../../lib/engine/reconcilers.ts";
import { ApiError, UnreachableError } from "../../lib/kube/reader.ts";
import { replay } from "../../lib/telemetry/journal/replay.ts";
import { Ended, eventually } from "../sandbox/processes.ts";
import { diceFor } from "./dice.ts";
import { type Fleet, fleetIn } from "./fleet.ts";
import { brokenPromises, isOfRun, isTenders } from "./promises.ts";
import { refusal } from "./proxy.ts";
import type { Rig } from "./rig.ts";
import { slipOf } from "./slips.ts";
import { tenderIn } from "./tender.ts";
import type { Conditions } from "./weather.ts";

const STEPS_PER_EDIT = 7;
const TIDYING_SWEEPS = 2;
const DEMOLITION_ROUNDS = { underFaults: 10, inAll: 300 };
const SETTLE_MS = Number(process.env.PATIENCE_MS ?? 300_000);
const KEYS = [
  ...["platform", "platform", "platform"].map((name) => ({ kind: "Blueprint", name })),
  ...["a", "a", "a", "b", "b", "b", "c", "d", "rogue"].map((name) => ({ kind: "TargetCluster", name })),
  ...["stalled", "risky", "unselected", "a-cni"].map((name) => ({ kind: "HelmRelease", name })),
];
const STEPS = {
  flux: 0.18,
  approve: 0.03,
  stall: 0.04,
  twoWorkers: 0.12,
  tick: 0.04,
  emptyQueues: 0.02,
  toggleTarget: 0.03,
  compact: 0.002,
  flapWorkload: 0.03,
  breakTargetWatch: 0.03,
  silenceTargetWatch: 0.03,
};

export interface Plan {
  /** Chooses the faults. */
  seed: number;
  /** Chooses the edits. */
  script: number;
  mode: Conditions["mode"];
  /** The end of the same script without faults. */
  expected?: object;
  restartsApiServer?: boolean;
  /** How often a release stalls as the faults begin. A storm alone has too few heals to be sure that one is retried. */
  stalls?: number;
  /** Tender's code, where it is not the checkout's. */
  build?: Parameters<typeof tenderIn>[3];
  count?(fault: string): void;
}

/** Resolves with the fleet's final state. Rejects if a promise was broken. */
export async function runFleet(rig: Rig, plan: Plan) {
  const run = new Run(rig, plan);
  try {
    await run.editUnderFaults();
    run.checkPromises();
    const state = await run.comeToRest();
    if (plan.mode !== "calm" && plan.seed % 3 === 0) await run.restore(state);
    run.checkPromises();
    if (plan.expected) deepStrictEqual(state, plan.expected);
    if (plan.mode !== "calm") await run.demolish();
    return state;
  } catch (error) {
    // A broken promise says more than the wrong state that follows from it.
    run.checkPromises();
    throw error;
  } finally {
    run.close();
  }
}

class Run {
  readonly namespace: string;
  readonly #rig: Rig;
  readonly #plan: Plan;
  readonly #auditFrom: number;
  readonly #conditions: Conditions;
  readonly #fleet: Fleet;
  readonly #slip: ReturnType<typeof slipOf>;
  readonly #script: ReturnType<Fleet["scriptBy"]>;
  readonly #tender: ReturnType<typeof tenderIn>;
  readonly #broken: string[] = [];
  #isTargetDead = false;

  constructor(rig: Rig, plan: Plan) {
    const { hub, proxy } = rig;
    const [namespace, dice] = [`run-${++rig.runs}`, diceFor(plan.seed)];
    [this.namespace, this.#rig, this.#plan, this.#auditFrom] = [namespace, rig, plan, hub.audit().length];
    this.#fleet = fleetIn(namespace, rig);
    this.#slip = slipOf(plan.script, { rig, namespace, fleet: this.#fleet, dice, audit: () => this.#audit() });
    this.#script = this.#fleet.scriptBy(diceFor(`script ${plan.script}`));
    let editing = Promise.resolve();
    this.#conditions = {
      dice,
      mode: "calm",
      count: plan.count ?? (() => {}),
      // In turn, or two edits could overtake one another.
      meanwhile: () => (editing = editing.then(dice.pick("meanwhile", [() => this.#flux(), () => this.#edit()]))),
      touch: (path) => touch(hub.transport, path),
    };
    this.#tender = tenderIn(rig, namespace, this.#conditions, plan.build);
    proxy.routes.set(`${namespace}-a`, async ({ forward }) => (this.#isTargetDead ? refusal(503) : forward()));
  }

  async editUnderFaults() {
    const [{ mode, restartsApiServer }, { dice, count }] = [this.#plan, this.#conditions];
    const slip = this.#slip;
    await this.#fleet.create(slip.prepare);
    if (slip.needsRest || (mode === "storm" && dice.pick("start", [true, true, false])))
      await this.#settle(looksSettled);
    this.#conditions.mode = mode;
    for (let left = this.#plan.stalls ?? 0; left > 0; left--) {
      await patiently(this.#fleet.stall);
      for (const _again of [1, 2]) await this.#tender.deliver({ kind: "HelmRelease", name: "stalled" }, 1);
    }
    let slipsAt = dice.pick("slip", [7, 6, 5, 4, 3]);
    for (let round = 0; this.#script.length > 0 || slipsAt >= 0; round++) {
      if (this.#script.length <= slipsAt) {
        await patiently(async () => slip.make?.());
        count(slip.name);
        slipsAt = -1;
      }
      await this.#work();
      if (restartsApiServer && round === 1)
        await Promise.all([this.#rig.hub.restart(), this.#step(), count("restart")]);
      await this.#edit();
    }
    await this.#conditions.meanwhile();
  }

  async demolish() {
    this.#conditions.mode = this.#plan.mode;
    for (let round = 0; !(await patiently(async () => this.#slip.demolish?.() ?? true)); round++) {
      if (round === DEMOLITION_ROUNDS.inAll) throw new Error("the namespace does not become empty");
      if (round === DEMOLITION_ROUNDS.underFaults) {
        this.#conditions.mode = "calm";
        await this.#tender.sweep();
      }
      this.#tender.skip(2000);
      if (round < DEMOLITION_ROUNDS.underFaults) await this.#tender.deliver(this.#conditions.dice.pick("key", KEYS), 1);
      else await this.#tender.deliverDue();
    }
    this.checkPromises();
  }

  /** What Tender gets done between two edits. */
  async #work() {
    const { mode } = this.#plan;
    if (mode === "crashes") await this.#settle(() => true);
    for (let left = mode === "storm" ? STEPS_PER_EDIT : 0; left > 0; left--) await this.#step();
  }

  /** One sweep repairs what was lost. The rest is up to events and timers. */
  async comeToRest() {
    const { mode, expected } = this.#plan;
    [this.#conditions.mode, this.#isTargetDead] = [mode === "crashes" ? mode : "calm", false];
    await patiently(this.#fleet.mend);
    await this.#tender.sweep();
    if (this.#slip.undo) {
      await this.#settle(this.#slip.isNoticed);
      await patiently(this.#slip.undo);
    }
    await this.#settle((state) => (expected ? isDeepStrictEqual(state, expected) : looksSettled(state)));
    this.#conditions.mode = "calm";
    // The first sweeps may find the last tidying up still on its way.
    const sweeps = [];
    do sweeps.push(await this.#writesOf(() => this.#sweepThrough()));
    while (sweeps.at(-1).length > 0 && sweeps.length < TIDYING_SWEEPS + 1);
    for (const [index, writes] of sweeps.at(-1).length > 0 ? sweeps.entries() : [])
      for (const { verb, objectRef, requestObject } of writes)
        this.#broken.push(
          `promise 5: it keeps writing: sweep ${index + 1} has ${verb} ${objectRef.name} ${JSON.stringify(requestObject)}`,
        );
    await this.#slip.check?.();
    return this.#fleet.state();
  }

  async restore(state: object) {
    const writes = await this.#writesOf(async () => {
      await this.#fleet.dropStatus();
      await this.#tender.sweep();
      await this.#settle((restored) => isDeepStrictEqual(restored, state));
    });
    for (const { verb, objectRef } of writes)
      if (/helmreleases|configmaps/.test(objectRef.resource))
        this.#broken.push(`promise 11: ${verb} ${objectRef.name} after a restore`);
  }

  close() {
    this.#tender.close();
  }

  checkPromises() {
    const { output, needlessFailures } = this.#tender;
    const broken = [
      ...this.#broken,
      ...brokenPromises(this.#audit(), this.namespace),
      ...(JSON.stringify(output).includes("marker-") ? ["promise 9: a secret left the hub"] : []),
      ...(this.#plan.restartsApiServer ? [] : needlessFailures).map((key) => `promise 10: a dead target failed ${key}`),
      ...(this.#plan.build ? [] : output.records)
        .flatMap((record) => replay(record, reconcilers()))
        .map(({ at }) => `a record replays differently at ${at}`),
    ];
    if (broken.length > 0) throw new Error(broken.join("\n"));
  }

  #step() {
    const [tender, { dice, count }] = [this.#tender, this.#conditions];
    const steps = {
      deliver: () => tender.deliver(dice.pick("key", KEYS), 1),
      twoWorkers: () => tender.deliver(dice.pick("key", KEYS), 2),
      flux: () => this.#flux(),
      approve: () => patiently(this.#fleet.approve),
      stall: async () => {
        await patiently(this.#fleet.stall);
        await tender.deliver({ kind: "HelmRelease", name: "stalled" }, 1);
      },
      tick: () => tender.skip(30_000),
      emptyQueues: tender.emptyQueues,
      toggleTarget: () => (this.#isTargetDead = !this.#isTargetDead),
      compact: this.#rig.proxy.compact,
      flapWorkload: () => patiently(() => this.#fleet.setAgent(dice.pick("agent", [true, false]))),
      breakTargetWatch: () => this.#spoilTargetWatches("reset"),
      silenceTargetWatch: () => this.#spoilTargetWatches("silence"),
    };
    const step = dice.draw("step", STEPS) ?? "deliver";
    count(step);
    return steps[step]();
  }

  #spoilTargetWatches(how: "reset" | "silence") {
    if (this.#rig.proxy.spoil(`${this.namespace}-`, how) > 0) this.#conditions.count(`${how} of an open target watch`);
  }

  #flux() {
    return patiently(this.#fleet.flux);
  }

  async #edit() {
    const edit = this.#script.shift();
    if (edit) await patiently(edit);
  }

  async #settle(isDone: (state) => boolean) {
    const tender = this.#tender;
    for (const deadline = Date.now() + SETTLE_MS; Date.now() < deadline; ) {
      if ([await tender.deliverDue(), await this.#flux()].some(Boolean)) continue;
      if (!(await patiently(this.#fleet.approve)) && isDone(await patiently(this.#fleet.state))) return;
      // The watcher may have more to say. A timer need not be waited for.
      await sleep(40);
      if (!tender.hasDue()) tender.skip(2000);
    }
    deepStrictEqual(await this.#fleet.state(), this.#plan.expected, "the fleet did not settle");
  }

  async #sweepThrough() {
    this.#tender.skip(60_000);
    await this.#tender.sweep();
    await this.#tender.deliverDue();
  }

  async #writesOf(work: () => Promise<unknown>) {
    const from = this.#audit().length;
    await work();
    return this.#audit().slice(from).filter(isTenders);
  }

  #audit() {
    return this.#rig.hub
      .audit()
      .slice(this.#auditFrom)
      .filter((entry) => isOfRun(entry, this.namespace));
  }
}

const patiently = <T>(action: () => Promise<T>) =>
  eventually(() => action().catch((error) => Promise.reject(isOutage(error) ? error : new Ended(error.stack))));

/** While it restarts, the API server refuses connections, and then for a moment requests. */
const isOutage = (error) => error instanceof UnreachableError || (error instanceof ApiError && error.status !== 422);

function looksSettled({ rollout, clusters: { rogue: _rogue, ...clusters }, addons, releases }): boolean {
  const own = Object.entries(addons).filter(([name]) => !name.startsWith("rogue"));
  return (
    rollout[0] !== "behind" &&
    rollout[1] === "Finished" &&
    !rollout[2] &&
    releases.stalled.ready === "True" &&
    Object.values(clusters).every((phase) => /^Available|NoBlueprint/.test(phase)) &&
    own.every(([, phase]) => phase.startsWith("Available"))
  );
}

async function touch(transport, path: string) {
  const body = { metadata: { annotations: { "example.org/touched": String(performance.now()) } } };
  const headers = { "content-type": "application/merge-patch+json" };
  await transport.json({ method: "PATCH", path: path.replace(/(\/status)?\?.*/, ""), headers, body }).catch(() => {});
}
