// Every cause that a diagnosis can name, and how Tender responds to each.
/**
 * What is done about a cause.
 * `Retry` is the mildest of Nudge, Force and Reset that would make Flux try again.
 */
export type Response = "None" | "Wait" | "Retry" | "NudgeSource" | "Resume" | "StopLoop" | "Person";

export interface Rule {
  response: Response;
  /** No event announces its end, so a timer must look. */
  polls?: boolean;
  /** It never asks for a person however long it waits, because the release that it waits for does. */
  patient?: boolean;
  /** Fewer attempts than the policy allows. */
  attempts?: number;
}

const person: Rule = { response: "Person" };
const wait: Rule = { response: "Wait" };
const poll: Rule = { response: "Wait", polls: true };
const retry: Rule = { response: "Retry", polls: true };
const CAUTIOUS_ATTEMPTS = 3;

/** Each has an entry in the runbook. */
export const CAUSES = {
  Healthy: { response: "None" },

  PodsRecovered: retry,
  PodsStarting: poll,
  PodsFailing: { response: "Person", polls: true },
  PodPinned: { response: "Person", polls: true },
  LoadBalancerPending: poll,
  TimedOut: { ...retry, attempts: CAUTIOUS_ATTEMPTS },
  HookRunning: poll,
  HookFailed: { response: "Person", polls: true },
  HookLeftOver: person,
  TestFailed: person,

  WebhookDown: retry,
  WebhookCertificate: { ...retry, attempts: CAUTIOUS_ATTEMPTS },
  Transient: retry,
  WebhookAwaited: poll,
  KindNotServed: poll,
  Locked: wait,
  Cleared: retry,
  StaleFailure: { ...retry, attempts: 1 },
  Unknown: { ...retry, attempts: CAUTIOUS_ATTEMPTS },

  TemplateError: person,
  ImmutableField: person,
  OwnershipConflict: person,
  OptionsConflict: person,
  ObjectRefused: person,
  RemovedApi: person,
  StorageNamespaceMissing: person,
  ReleaseTooLarge: person,
  NameInUse: person,
  SharedRelease: person,
  UninstallInterrupted: person,

  Remediating: wait,
  ReinstallLoop: { response: "StopLoop" },
  Uninstalled: person,
  RolledBack: person,
  RemediationFailed: person,
  DriftLoop: person,
  DriftCheckRefused: person,

  DependencyNotReady: { response: "Wait", patient: true },
  DependenciesReady: { response: "Retry" },
  DependencyMissing: person,
  DependencyCycle: person,
  ReadyExprFalse: wait,

  SourcePending: wait,
  SourceFailing: { response: "NudgeSource" },
  SourceBehind: person,
  RateLimited: wait,
  SourceMissing: person,
  SourceSuspended: person,
  ChartNotFound: person,
  ChartInvalid: person,
  RegistryRefuses: person,
  ArtifactUnavailable: wait,

  ValuesMissing: poll,
  ValuesInvalid: person,
  KubeconfigMissing: poll,
  KubeconfigInvalid: { response: "Person", polls: true },
  TargetUnreachable: poll,
  CredentialsRefused: { response: "Person", polls: true },

  Running: wait,
  ActionOverdue: { ...retry, attempts: 1 },
  ActionStuck: person,
  Queued: wait,
  NotObserved: { response: "Retry" },
  WorkersBusy: poll,
  NoController: wait,
  NoStatus: person,
  ChartNotCreated: wait,
  SpecRefused: person,
  Suspended: { response: "Resume" },
  Deleting: wait,
  DeletionHangs: person,
} as const satisfies Record<string, Rule>;

export type CauseName = keyof typeof CAUSES;

export interface Diagnosis {
  cause: CauseName;
  /** What happened, in plain words. */
  summary: string;
  /** What a person would do about it. */
  advice: string;
  /** What was seen to have changed. A clue that is new earns an attempt at once. */
  clue?: string;
  /** When the trouble began, where the release's conditions do not tell. */
  since?: number;
}
