// What only Events tell: a probe that fails, a volume that is not mounted, and pods that were never created.
import type { CoreV1Event } from "@kubernetes/client-node";
import { shorten } from "../../util/strings.ts";
import { type Live, timeOf } from "./result.ts";

export type KubeEvent = Live<CoreV1Event>;

export interface ProbeFailure {
  container: string;
  probe: string;
  detail: string;
  /** Whether the kubelet has killed the container for it. */
  hasKilled: boolean;
}

const timeOfEvent = (event: KubeEvent): number => timeOf(event.lastTimestamp ?? event.eventTime);
const newestOf = (events: readonly KubeEvent[]): KubeEvent | undefined =>
  events.toSorted((a, b) => timeOfEvent(a) - timeOfEvent(b)).at(-1);

/** A mount that times out repeats the mount's own error in vaguer words. */
export function lastTellingEvent(events: readonly KubeEvent[]): KubeEvent | undefined {
  return newestOf(events.filter(({ message }) => !message?.startsWith("Unable to attach or mount volumes")));
}

/** The most frequent comes first, so that the words do not follow each probe. */
export function probeFailuresOf(events: readonly KubeEvent[]): ProbeFailure[] {
  return events
    .toSorted((a, b) => (b.count ?? 1) - (a.count ?? 1))
    .flatMap(({ message = "", involvedObject }) => {
      const [, title, detail = ""] =
        /^(Readiness|Liveness|Startup) probe (?:failed|errored):?\s*(.*)/s.exec(message) ?? [];
      const container = /\{(.*)\}/.exec(involvedObject.fieldPath ?? "")?.[1];
      if (!title || !container) return [];
      const probe = title.toLowerCase();
      const hasKilled = events.some((each) => each.message?.startsWith(`Container ${container} failed ${probe} probe`));
      return { container, probe, detail: shorten(detail.trim(), 200) || "it gives no output", hasKilled };
    });
}

/** Why a workload's controller could not create a pod, if it has said so since `since`. */
export function createErrorOf(events: readonly KubeEvent[], since: number): string | undefined {
  const refusal = newestOf(events.filter((each) => each.reason === "FailedCreate" && timeOfEvent(each) >= since));
  return refusal && withoutPodName(refusal.message ?? "");
}

/** Each try has a new name. */
export function withoutPodName(message: string): string {
  return message.replace(/^.*pods "[^"]*" is /s, "its pods are ").replace(/^Error creating: /, "");
}
