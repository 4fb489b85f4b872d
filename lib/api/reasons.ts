// Every reason that Tender itself gives in a status, and what follows from each.
// The reasons of pods, operators and Flux are passed on as they are, and their phase alone decides these traits.
import type { PhaseStatus } from "./status.ts";

export interface ReasonTraits {
  /** It does not end by itself, so the object gets the condition Stalled. */
  stalls: boolean;
  /** What ends it. An approval is asked for once, on the Blueprint, and not on each cluster. */
  needs?: "Person" | "Approval";
  /** Whether it ends, or turns Unhealthy, in a bounded time. */
  hasDeadline: boolean;
  /** False for the waits that every sound rollout goes through. */
  makesEvent: boolean;
  /** A Blueprint with this reason raises an alert of its own. For other reasons its clusters do. */
  alertsOnBlueprint?: true;
  /** It follows from the user's files alone, so `tender diff` can announce it. */
  isInputFault?: true;
}

const TRANSIENT: ReasonTraits = { stalls: false, hasDeadline: true, makesEvent: true };
const ROUTINE: ReasonTraits = { ...TRANSIENT, makesEvent: false };
const OPEN_ENDED: ReasonTraits = { ...TRANSIENT, hasDeadline: false };
const FAULT: ReasonTraits = { stalls: true, needs: "Person", hasDeadline: false, makesEvent: true };
const INPUT_FAULT: ReasonTraits = { ...FAULT, isInputFault: true };
const HELD: ReasonTraits = { ...FAULT, needs: "Approval" };

export const REASONS = {
  Available: TRANSIENT,
  Suspended: TRANSIENT,
  Applying: TRANSIENT,
  Updating: TRANSIENT,
  Unseen: TRANSIENT,

  // Gates, which hold a whole cluster.
  KubeconfigMissing: TRANSIENT,
  KubeconfigRefused: FAULT,
  TargetUnreachable: TRANSIENT,
  WaitingForObject: TRANSIENT,
  FluxMissing: TRANSIENT,
  FluxOutdated: TRANSIENT,
  RevisionMissing: OPEN_ENDED,
  VersionUnknown: ROUTINE,
  ClusterDeleted: TRANSIENT,
  ClusterChanged: FAULT,
  ClusterRebuilt: TRANSIENT,
  NoBlueprint: ROUTINE,

  // What an addon waits for.
  ChartPending: ROUTINE,
  DependencyNotAvailable: ROUTINE,
  DependencyOff: INPUT_FAULT,
  SourceMissing: OPEN_ENDED,
  SecretMissing: OPEN_ENDED,
  KindNotServed: OPEN_ENDED,
  HandoverPending: OPEN_ENDED,
  WorkloadsUnchecked: OPEN_ENDED,
  ReinstallHeld: { ...HELD, isInputFault: true },

  // Faults.
  InvalidSpec: { ...INPUT_FAULT, alertsOnBlueprint: true },
  DependencyCycle: INPUT_FAULT,
  UnknownDependency: INPUT_FAULT,
  Conflict: INPUT_FAULT,
  AdoptionRefused: INPUT_FAULT,
  InvalidManifest: INPUT_FAULT,
  WriteRefused: { ...FAULT, alertsOnBlueprint: true },
  ChartUnavailable: FAULT,
  ManifestUnavailable: FAULT,
  ApplyFailed: FAULT,
  FluxSilent: FAULT,
  InstallHookFailed: FAULT,
  Timeout: FAULT,
  Unknown: FAULT,

  // Removal.
  RemovalHeld: HELD,
  RemovalHangs: FAULT,
  DependentsRemain: TRANSIENT,
  Uninstalling: TRANSIENT,
  Orphaning: TRANSIENT,
  HandingOver: TRANSIENT,
  ReleaseDeleted: TRANSIENT,
  Removed: TRANSIENT,
  Leaving: TRANSIENT,

  // Rollouts.
  NoClusters: ROUTINE,
  AwaitingTurn: ROUTINE,
  Soaking: TRANSIENT,
  WindowClosed: TRANSIENT,
  AwaitingPromotion: HELD,
  Blocked: { ...FAULT, alertsOnBlueprint: true },
  Halted: FAULT,
  Finished: TRANSIENT,
} satisfies Record<string, ReasonTraits>;

export type Reason = keyof typeof REASONS;

/** Whatever is Unhealthy stalls and needs a person, and whatever is Progressing does not, whoever named the reason. */
export function traitsOf({ phase, reason = "" }: Partial<Pick<PhaseStatus, "phase" | "reason">>): ReasonTraits {
  const listed = Object.hasOwn(REASONS, reason) ? REASONS[reason as Reason] : undefined;
  if (phase === "Unhealthy") return { ...listed, ...FAULT };
  return (phase !== "Progressing" && listed) || TRANSIENT;
}
