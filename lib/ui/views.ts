// All that the server sends to the page. Nothing here has room for a Secret, values or a manifest.
import type { RolloutStatus } from "../api/rollout.ts";
import type { Phase, PhaseStatus } from "../api/status.ts";

export interface Place {
  view: "cluster" | "blueprint" | "release";
  hub: string;
  namespace: string;
  name: string;
}

/** One root cause, however many objects it stops. */
export interface AlertGroup {
  id: string;
  needsPerson: boolean;
  cause: string;
  addon?: string;
  summary: string;
  advice: string;
  command: string;
  /** The first few of `count`. */
  places: Place[];
  count: number;
  /** How many releases wait behind them. */
  blocked: number;
}

export type Cell = [phase: Phase, version: string];

export interface ClusterRow extends Place {
  labels: Record<string, string>;
  phase: Phase;
  /** The reasons of the cluster and of its addons, apart from Available. */
  causes: string[];
  /** In the order of the overview's addons. */
  cells: (Cell | null)[];
}

export interface ReleaseRow extends Place {
  phase: Phase;
  cause: string;
  version: string;
}

export interface BlueprintRow extends Place, PhaseStatus {
  ready: string;
  rollout?: RolloutStatus;
  /** Says which revision runs in place of the spec. */
  pin?: string;
}

export interface HubState {
  name: string;
  /** The only one that is shown. */
  namespace?: string;
  isLoading: boolean;
  trouble?: string;
  /** Why the statuses that Tender writes may be old. */
  absence?: { message: string; isSure: boolean };
}

export interface Overview {
  hubs: HubState[];
  alerts: AlertGroup[];
  addons: string[];
  clusters: ClusterRow[];
  blueprints: BlueprintRow[];
  /** Those that Tender did not make. */
  releases: ReleaseRow[];
}

export interface GraphNode {
  name: string;
  phase: Phase;
  detail: string;
  isRoot: boolean;
  isPod?: boolean;
  /** The names of those that it waits for. */
  needs: string[];
  place?: Place;
}

export interface ClusterView extends PhaseStatus {
  labels: Record<string, string>;
  graph: GraphNode[];
  addons: (PhaseStatus & { name: string; version: string; place: Place })[];
}

export interface StageView {
  name: string;
  soak?: string;
  isManual?: boolean;
  counts: Record<"updated" | "in flight" | "failed" | "skipped" | "pending", number>;
  failed: Place[];
}

export interface BlueprintView extends BlueprintRow {
  revision?: string;
  stages: StageView[];
  /** The clusters that hold a slot, and what each has yet to prove. */
  wave: { place: Place; state: string; message: string }[];
  held?: { changes: number; command: string; first: { change: string; addon: string; detail: string; place: Place }[] };
}

export interface Moment {
  time: string;
  source: "Helm" | "Flux" | "Tender" | "Journal";
  title: string;
  text: string;
  isWarning?: boolean;
}

export interface ReleaseView extends PhaseStatus {
  advice: string;
  command: string;
  cluster?: Place;
  graph: GraphNode[];
  timeline: Moment[];
  /** The parts of the timeline that could not be read, and why. */
  gaps: string[];
}
