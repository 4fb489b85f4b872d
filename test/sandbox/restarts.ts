// How a kubelet runs a container that ends again and again. `test/fixtures/kubelet.json` is a real one's account.

const BACK_OFF_S = [0, 10, 20, 40, 80, 160];
const MAX_BACK_OFF_S = 300;
/** For this long after a run, the status shows its end, and only then the back-off. */
const ENDED_S = 2;

const START_ERROR =
  'failed to create containerd task: failed to create shim task: OCI runtime create failed: runc create failed: unable to start container process: exec: "/manager": stat /manager: no such file or directory: unknown';

/** By behaviour: how many seconds each run lasts, and how it ends. */
const RUNS = {
  exits: () => ({ seconds: 1, exitCode: 3, reason: "Error" }),
  dies: () => ({ seconds: 20, exitCode: 1, reason: "Error" }),
  noexec: () => ({ seconds: 0, exitCode: 128, reason: "StartError", message: START_ERROR }),
  unlive: ({ livenessProbe }) => ({
    seconds: livenessProbe.periodSeconds * livenessProbe.failureThreshold,
    exitCode: 0,
    reason: "Completed",
  }),
};

export const restartsAgain = (behaviour: string) => Object.hasOwn(RUNS, behaviour);

/** The part of its status that changes, `now` being a time in the life of a pod that began at `began`. */
export function restartingStatus(behaviour: string, container, began: number, now: number) {
  const { seconds, ...exit } = RUNS[behaviour](container);
  const at = (offset: number) => new Date(began + offset * 1000).toISOString().replace(/\.\d+/, "");
  const ended = (start: number) => ({
    terminated: { ...exit, startedAt: seconds ? at(start) : "1970-01-01T00:00:00Z", finishedAt: at(start + seconds) },
  });
  const age = (now - began) / 1000;
  let [start, restartCount, lastState] = [0, 0, {}];
  const nextStart = () => start + seconds + Math.max(1, BACK_OFF_S[restartCount] ?? MAX_BACK_OFF_S);
  while (age >= nextStart()) [lastState, start, restartCount] = [ended(start), nextStart(), restartCount + 1];

  // With no readiness probe, it is ready whenever it runs.
  if (age < start + seconds)
    return {
      restartCount,
      lastState,
      started: true,
      ready: !container.readinessProbe,
      state: { running: { startedAt: at(start) } },
    };
  const hasJustEnded = age < start + seconds + ENDED_S;
  if (hasJustEnded && seconds > 0) return { restartCount, lastState, state: ended(start) };
  const waiting = hasJustEnded
    ? { reason: "RunContainerError", message: START_ERROR }
    : {
        reason: "CrashLoopBackOff",
        message: `back-off ${BACK_OFF_S[restartCount] ?? MAX_BACK_OFF_S}s restarting failed container=${container.name}`,
      };
  return { restartCount, lastState: ended(start), state: { waiting } };
}

/** A probe that fails shows only in Events. */
export function probeEventsOf(behaviour: string, { name }) {
  const refused = "probe failed: dial tcp 10.0.1.5:8080: connect: connection refused";
  const events = {
    unready: [["Warning", "Unhealthy", `Readiness ${refused}`]],
    unlive: [
      ["Warning", "Unhealthy", `Liveness ${refused}`],
      ["Normal", "Killing", `Container ${name} failed liveness probe, will be restarted`],
    ],
  };
  return (events[behaviour] ?? []).map(([type, reason, message]) => ({
    type,
    reason,
    message,
    fieldPath: `spec.containers{${name}}`,
  }));
}
