// One hub as the page's server knows it: its objects by watch, and its releases' diagnoses while someone looks.

import type { Addon } from "../api/addon.ts";
import type { Blueprint } from "../api/blueprint.ts";
import { kinds } from "../api/kinds.ts";
import type { Kind, KubeObject } from "../api/object.ts";
import type { TargetCluster } from "../api/target-cluster.ts";
import { evidenceFromHub } from "../controllers/heal/evidence/from-hub.ts";
import { readPolicy } from "../controllers/heal/policy.ts";
import { isOwn, isReadyForFlux } from "../controllers/heal/release.ts";
import { type Examined, survey } from "../controllers/heal/survey.ts";
import type { WritingClients } from "../engine/reconcile.ts";
import type { HelmRelease } from "../flux/types.ts";
import { Informer } from "../kube/informer.ts";
import { absenceOf } from "../kube/presence.ts";
import { orUnknown } from "../kube/reader.ts";
import { messageOf } from "../util/strings.ts";
import type { HubState } from "./views.ts";

/** Short, so that a hub that has gone silent is noticed soon. */
const WATCH_SECONDS = 10;
const LEAST_REST_MS = 1000;
/** Of the Ready releases that Tender did not make, only so many have their pods read. */
const MAX_READY_SURVEYED = 500;

export interface Verdict extends Examined {
  /** Whether a policy has Tender act on it. */
  isHealed: boolean;
}

export class HubModel {
  readonly name: string;
  readonly clients: WritingClients;
  readonly blueprints: Informer<Blueprint>;
  readonly clusters: Informer<TargetCluster>;
  readonly addons: Informer<Addon>;
  readonly releases: Informer<HelmRelease>;
  /** Of the releases that Tender did not make, by "namespace/name". */
  verdicts?: Map<string, Verdict>;
  /** Rises with every change. */
  version = 0;
  readonly #namespace?: string;
  #absence?: HubState["absence"];
  #surveyTrouble?: string;
  #nextSurvey = 0;

  constructor(name: string, clients: WritingClients, scope: { namespace?: string; signal: AbortSignal }) {
    this.name = name;
    this.clients = clients;
    this.#namespace = scope.namespace;
    const changed = (): void => void this.version++;
    const informer = <T extends KubeObject>(kind: Kind, trim = withoutOwnership<T>): Informer<T> =>
      new Informer(clients.hub, kind, { ...scope, cached: true, watchSeconds: WATCH_SECONDS, trim, changed });
    this.blueprints = informer(kinds.blueprint);
    this.clusters = informer(kinds.targetCluster);
    this.addons = informer(kinds.addon);
    this.releases = informer<HelmRelease>(kinds.helmRelease, (each) => (isCalm(each) ? withoutOwnership(each) : each));
  }

  get state(): HubState {
    const informers = [this.releases, this.clusters, this.addons, this.blueprints];
    const trouble = informers.find((each) => each.trouble)?.trouble ?? this.#surveyTrouble;
    return {
      name: this.name,
      isLoading: !trouble && (!this.verdicts || informers.some((each) => !each.isSynced)),
      trouble,
      namespace: this.#namespace,
      absence: this.clusters.all.length + this.blueprints.all.length > 0 ? this.#absence : undefined,
    };
  }

  async examine(releases: readonly HelmRelease[]): Promise<Map<string, Verdict>> {
    const evidenceSource = evidenceFromHub(this.clients, { quotesAll: true });
    const found = await survey(evidenceSource, releases, this.releases.all, Date.now());
    const verdicts = found.releases.map(async (each): Promise<[string, Verdict]> => {
      const policy = each.root && (await orUnknown(() => readPolicy(this.clients.hub, each.evidence.release)));
      return [each.id, { ...each, isHealed: !!policy?.heals }];
    });
    return new Map(await Promise.all(verdicts));
  }

  /** Starts a survey if one is due. A slow one earns the hub a longer rest. */
  async refresh(): Promise<void> {
    const start = performance.now();
    if (!this.releases.isSynced || start < this.#nextSurvey) return;
    this.#nextSurvey = Number.POSITIVE_INFINITY;
    const before = JSON.stringify([this.state, this.verdicts?.size]);
    const foreign = this.releases.all.filter((each) => !isOwn(each));
    try {
      this.#absence = await absenceOf(this.clients.hub, Date.now());
      this.verdicts = await this.examine([
        ...foreign.filter((each) => !isCalm(each)),
        ...foreign.filter(isCalm).slice(0, MAX_READY_SURVEYED),
      ]);
      this.#surveyTrouble = undefined;
    } catch (error) {
      this.#surveyTrouble = messageOf(error);
    }
    if (this.verdicts?.size || before !== JSON.stringify([this.state, this.verdicts?.size])) this.version++;
    this.#nextSurvey = performance.now() + Math.min(30_000, Math.max(LEAST_REST_MS, 3 * (performance.now() - start)));
  }
}

function isCalm(release: HelmRelease): boolean {
  return isReadyForFlux(release) && !release.spec.suspend && !release.metadata.deletionTimestamp;
}

/** It is most of an object's size. */
function withoutOwnership<T extends KubeObject>(object: T): T {
  return { ...object, metadata: { ...object.metadata, managedFields: undefined } };
}
