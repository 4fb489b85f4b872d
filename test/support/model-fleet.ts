// A fleet in memory, driven by the real decisions of both controllers, the real rendering and the real pod rules.
// It stands in for the reads and writes, so that hours of a rollout take milliseconds.
import { DEFAULT_MIN_HEALTHY, stageIndex } from "../../lib/api/rollout.ts";
import { parseAdmission } from "../../lib/api/trial.ts";
import { decideBlueprint } from "../../lib/controllers/blueprint/decide.ts";
import { checkOptionsFor } from "../../lib/controllers/cluster/addons/health.ts";
import { decideCluster } from "../../lib/controllers/cluster/decide.ts";
import { changeFinder } from "../../lib/render/changes.ts";
import { planCluster } from "../../lib/render/cluster-plan.ts";
import { checkReplicas } from "../../lib/target/health/replicas.ts";

export const START = Date.parse("2026-06-01T00:00:00Z");
export const KEY = { namespace: "fleet", name: "platform" };
const version = { uid: "u", resourceVersion: "1" };
const [ASSIGNED, ADMISSION, BASELINE] = ["revision", "rollout", "baseline"].map(
  (each) => `${each}.tender.dev/platform`,
);
const SILENCE = { phase: "Waiting", reason: "TargetUnreachable", message: "no answer" };
const LATE_MS = 20_000;

/**
 * What a version does, by the first word of its name. Any other is sound.
 * `crash` never runs, and `late` crashes after 20 s. `restart` restarts every 40 s. `harm` breaks the addon `dns`.
 * `cut` silences its cluster at once, and `dark` after 20 s. `slow` never becomes ready. `absent` has no source.
 */
export const BAD_VERSIONS = ["crash", "late", "restart", "harm", "cut", "dark"];
const identityOf = (name: string) => ({ storageNamespace: name, targetNamespace: name, releaseName: name });
const behaviourOf = (name = "") => name.split("-")[0];

export const stages = (...soaks) =>
  soaks.map((soak, index) => ({ name: `s${index}`, clusterSelector: { matchLabels: { ring: `${index}` } }, soak }));

/** A version of `null` leaves the addon out. `extra` is on only where a cluster asks, and `instance` waits for it. */
function specOf(versions) {
  const chart = (name) => ({ repo: "https://charts.test", name: "app", version: "1.0.0", values: { runs: name } });
  const fields = {
    cni: { overlays: [{ when: { matchLabels: { overlay: "true" } }, values: { runs: "overlaid" } }] },
    extra: { enabled: false },
    instance: { dependsOn: ["extra"] },
  };
  const addons = Object.entries(versions).flatMap(([name, runs]) =>
    runs ? { name, chart: chart(runs), ...fields[name] } : [],
  );
  return { clusterSelector: {}, addons };
}

/** `ring` is its stage. `pins`, `overlay` and `off` each keep a change of the CNI away from it. */
class ModelCluster {
  annotations = {};
  /** By addon: what runs, and the Addon's record. */
  installed = new Map();
  records = new Map();
  /** Addons whose pods crash for a reason of this cluster's own. */
  broken = new Set();
  /** Every version that has run here. */
  ran = new Set();
  isUnreachable = false;
  scalesUntil = 0;
  #plans = new Map();

  constructor(name: string, { ring = 9, pins = false, overlay = false, off = false, ...state } = {}) {
    const cni = { ...(pins && { values: { runs: "pinned" } }), ...(off && { enabled: false }) };
    this.name = name;
    this.metadata = { namespace: KEY.namespace, name, labels: { ring: `${ring}`, overlay: `${overlay}` } };
    this.spec = { kubeConfig: {}, addons: { cni } };
    Object.assign(this, state);
  }

  get assigned() {
    return this.annotations[ASSIGNED];
  }

  get admission() {
    return parseAdmission(this.annotations[ADMISSION]);
  }

  get proof() {
    return this.status?.blueprints[0]?.proof;
  }

  runs(addon = "cni") {
    return this.installed.get(addon)?.runs ?? "-";
  }

  #hasRunFor(behaviour: string, ms: number, now: number) {
    return [...this.installed.values()].some(({ runs, at }) => behaviourOf(runs) === behaviour && now - at >= ms);
  }

  #podsOf(addon: string, now: number) {
    const { runs, at } = this.installed.get(addon);
    const behaviour = behaviourOf(runs);
    const crashes =
      this.broken.has(addon) ||
      behaviour === "crash" ||
      (behaviour === "late" && now - at >= LATE_MS) ||
      (addon === "dns" && this.#hasRunFor("harm", LATE_MS, now));
    const isReady = !crashes && behaviour !== "slow";
    const container = {
      restartCount: behaviour === "restart" ? Math.floor((now - at) / 40_000) : 0,
      state: crashes ? { waiting: { reason: "CrashLoopBackOff" } } : {},
    };
    const pod = (name: string, conditions, containerStatuses = []) => ({
      metadata: { name },
      status: { conditions, containerStatuses },
    });
    return [
      pod(addon, [{ type: "Ready", status: isReady ? "True" : "False" }], [container]),
      ...(now < this.scalesUntil
        ? [pod("extra", [{ type: "PodScheduled", status: "False", reason: "Unschedulable" }])]
        : []),
    ];
  }

  #observed(name: string, planned, context, isSilent: boolean) {
    const { digest, identity } = this.installed.get(name);
    const pods = this.#podsOf(name, context.now);
    const options = checkOptionsFor(this.records.get(name)?.status?.health, digest, context);
    const complete = pods.every(({ status }) => status.conditions[0].status === "True");
    const healthReport = {
      ...checkReplicas({ name, complete, desired: pods.length, pods, counts: () => true }, options),
      unchecked: [],
    };
    const targetState = isSilent ? { accessError: SILENCE } : { healthReport };
    const isUpToDate = digest === planned?.rendered.digest;
    return {
      version,
      digest,
      identity,
      isUpToDate,
      chartName: "app",
      timeout: "5m",
      state: { is: "applied" },
      targetState,
    };
  }

  #planOf(specs) {
    const revision = this.assigned;
    const none = {
      defined: new Set(["extra"]),
      expected: new Set(),
      joining: new Set(),
      incumbents: new Map(),
      adoptedSettings: new Map(),
    };
    if (!this.#plans.has(revision))
      this.#plans.set(
        revision,
        planCluster(this, revision ? [{ blueprint: KEY, spec: specs.get(revision) }] : [], none).addons,
      );
    return new Map(this.#plans.get(revision).map((each) => [each.name, each]));
  }

  reconcile({ now, specs, blueprint: { rollout } }: ModelFleet) {
    const { assigned: revision, admission } = this;
    const plan = this.#planOf(specs);
    const isSilent = this.isUnreachable || this.#hasRunFor("cut", 0, now) || this.#hasRunFor("dark", LATE_MS, now);
    const addons = [...new Set([...plan.keys(), ...this.installed.keys()])].map((name) => {
      const planned = plan.get(name);
      const exists = behaviourOf(planned?.rendered.release.spec.values.runs) !== "absent";
      const chart = { kind: "HelmChart", name, exists, fetched: exists, chartName: "app" };
      return {
        name,
        objectName: name,
        blueprint: KEY,
        desired: planned && {
          ...planned,
          release: { digest: planned.rendered.digest, identity: identityOf(name), chart },
        },
        observed: this.installed.has(name)
          ? this.#observed(name, planned, { now, isProving: !!admission }, isSilent)
          : undefined,
        record: this.records.get(name),
        removalReason: planned ? undefined : "implied",
      };
    });
    const trial = admission && {
      admission,
      baseline: JSON.parse(this.annotations[BASELINE] ?? "null") ?? undefined,
      minHealthy: rollout.minHealthy ?? DEFAULT_MIN_HEALTHY,
      soak: rollout.stages?.[stageIndex(rollout, this.metadata.labels)]?.soak,
      isOccupied: this.isOccupied && admission.state === "joining" && this.installed.size === 0,
    };
    const { metadata, status, suspended } = this;
    const cluster = {
      ...metadata,
      ref: { kind: "TargetCluster", ...metadata },
      version,
      generation: 1,
      status,
      suspended,
      finalizers: ["tender.dev/addons"],
    };
    const gate = this.gate ?? (isSilent ? SILENCE : undefined);
    const assigned = revision ? [{ blueprint: KEY, revision, trial }] : [];
    const snapshot = {
      cluster,
      assigned,
      complete: true,
      gate,
      granted: [],
      sourcesToCreate: [],
      addons,
      conflicts: [],
      idleOverrides: [],
    };
    const decision = decideCluster(snapshot, now, {});

    for (const action of decision.steps.flat()) this.#land(action, plan, now);
    return decision;
  }

  #land({ ref, patch, status, body }, plan, now: number) {
    if (ref.kind === "TargetCluster") status ? Object.assign(this, { status }) : this.annotate(patch);
    if (ref.kind === "Addon")
      this.records.set(ref.name, {
        version,
        generation: 1,
        ...this.records.get(ref.name),
        ...(status ? { status } : { spec: body.spec, labels: body.metadata.labels }),
      });
    if (ref.kind === "HelmRelease") this.#install(ref.name, plan.get(ref.name).rendered, identityOf(ref.name), now);
  }

  #install(name: string, { digest, release }, identity, at: number) {
    this.installed.set(name, { digest, identity, at, runs: release.spec.values.runs });
    this.ran.add(release.spec.values.runs);
  }

  annotate({ metadata: { annotations } }) {
    this.annotations = Object.fromEntries(
      Object.entries({ ...this.annotations, ...annotations }).filter(([, text]) => text),
    );
  }
}

export class ModelFleet {
  now = START;
  specs = new Map();
  revisions = [];
  clusters: ModelCluster[] = [];
  blueprint = {
    ref: { kind: "Blueprint", ...KEY },
    version,
    generation: 1,
    finalizers: ["tender.dev/removals"],
    problems: [],
    bypasses: [],
    maxRemovals: 0,
    rollout: {},
  };
  #joined = 0;
  #changes = new Map();

  /** Unless `isNew`, every cluster has finished the versions `v1`, as fast as it could, before `rollout` applies. */
  constructor(rollout, clusters: object[], { isNew = false, instance = "v1" } = {}) {
    for (const traits of clusters) this.join(traits);
    this.edit({ cni: "v1", dns: "v1", other: "v1", extra: "v1", instance });
    this.blueprint.rollout = { minHealthy: "0s" };
    if (!isNew) this.run(50).now = START;
    this.blueprint.rollout = rollout;
  }

  join(traits = {}) {
    this.clusters.push(new ModelCluster(`c${this.#joined++}`, traits));
    return this.clusters.at(-1);
  }

  edit(versions) {
    this.versions = { ...this.versions, ...versions };
    this.ofSpec = Object.values(this.versions).join();
    this.specs.set(this.ofSpec, specOf(this.versions));
    return this;
  }

  /** Edits the CNI's version, and gives the rollout ten minutes. Returns the CNI that each cluster then runs. */
  push(cni: string) {
    return this.edit({ cni }).run(600).running();
  }

  running(addon = "cni") {
    return this.clusters.map((cluster) => cluster.runs(addon)).join(" ");
  }

  get rollout() {
    return this.blueprint.status.rollout;
  }

  get desired() {
    return this.pin?.over === this.ofSpec ? this.pin.revision : this.ofSpec;
  }

  #viewOf(cluster: ModelCluster) {
    const { name, assigned, admission, status, metadata, windows } = cluster;
    const id = `${name} ${assigned} ${this.desired}`;
    const content = (revision) => revision && { spec: this.specs.get(revision), pins: {} };
    if (!this.#changes.has(id))
      this.#changes.set(id, changeFinder(KEY, content(assigned), content(this.desired))(cluster));
    const changes = assigned === this.desired ? undefined : this.#changes.get(id);
    const stage = stageIndex(this.blueprint.rollout, metadata.labels);
    const report = status?.blueprints[0];
    return {
      namespace: KEY.namespace,
      name,
      version,
      selected: true,
      granted: [],
      hasReported: !!status,
      stage,
      assigned,
      admission,
      changes,
      windows,
      report,
    };
  }

  /** The Blueprint's controller, which crashes after `writes` of its writes. */
  reconcile(writes = Number.POSITIVE_INFINITY) {
    const { desired, revisions, ofSpec, pin } = this;
    const holds = pin?.over === ofSpec;
    const blueprint = {
      ...this.blueprint,
      ofSpec: { revision: ofSpec, over: ofSpec },
      pin: pin && (holds ? "holds" : "lapsed"),
      rolledBackFrom: holds ? pin.failed : undefined,
    };
    const clusters = this.clusters.map((cluster) => this.#viewOf(cluster));
    const decision = decideBlueprint({ key: KEY, blueprint, desired, revisions, clusters }, this.now, {});
    for (const action of decision.steps.flat().slice(0, writes)) this.#land(action);
    return decision;
  }

  #land({ ref, patch, status, do: verb }) {
    const annotations = patch?.metadata.annotations ?? {};
    const stored = (key: string, before) => (key in annotations ? (JSON.parse(annotations[key]) ?? undefined) : before);
    if (status) this.blueprint.status = status;
    if (verb === "ensure") this.revisions.unshift({ name: ref.name, version, finished: 0 });
    if (verb === "delete") this.revisions = this.revisions.filter(({ name }) => name !== ref.name);
    for (const revision of this.revisions.filter(({ name }) => name === ref.name))
      revision.finished = stored("tender.dev/finished", revision.finished);
    this.blueprint.progress = stored("tender.dev/rollout", this.blueprint.progress);
    this.pin = stored("tender.dev/rollback", this.pin);
    if (ref.kind === "TargetCluster") this.clusters.find(({ name }) => name === ref.name).annotate(patch);
  }

  /** Reconciles everything every `step` seconds. */
  run(seconds: number, step = 10) {
    for (let left = seconds; left > 0; left -= step) {
      this.now += step * 1000;
      for (const cluster of this.clusters) cluster.reconcile(this);
      this.reconcile();
    }
    return this;
  }

  /** As a restore from a backup leaves the hub. */
  dropStatus() {
    this.blueprint.status = undefined;
    for (const cluster of this.clusters) {
      cluster.status = undefined;
      for (const record of cluster.records.values()) record.status = undefined;
    }
  }
}
