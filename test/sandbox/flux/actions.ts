// Which Helm action the stand-in takes next, and how it reports each.
import { durationMs } from "../../../lib/api/fields.ts";
import { identityOf } from "../../../lib/flux/identity.ts";
import { configDigest, snapshotOf } from "./helm.ts";
import { Unmet } from "./prerequisites.ts";

/** As Go prints a duration. */
function goDuration(text: string): string {
  const seconds = durationMs(text) / 1000;
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  return `${hours ? `${hours}h` : ""}${hours || minutes ? `${minutes}m` : ""}${seconds % 60}s`;
}

/** The part of a pass that runs Helm. */
export class Actions {
  constructor(context) {
    Object.assign(this, context);
    const { targetNamespace, releaseName } = identityOf(this.release);
    this.name = `${targetNamespace}/${releaseName}`;
    this.chart = `${this.source.status.observedChartName}@${this.source.status.artifact.revision}`;
    this.fields = this.status.fields;
  }

  /** Resolves with when to look again; throws to back off. */
  async converge(): Promise<number | undefined> {
    const next = await this.choose();
    if (next !== "install" && next !== "upgrade") return this.conclude(next);
    this.status.mark("Ready", "Unknown", "Progressing", this.running(next));
    await this.announce(next);
    const isStored = await this.releaseBy(next);
    if (!isStored && !this.policy().retry) throw new Error("Helm stored nothing");
    await this.status.save();
    return isStored ? this.conclude(await this.choose()) : this.retryLater();
  }

  /** A pass makes one release at most. */
  async conclude(next: string) {
    if (next === "rest") return this.rest();
    if (next === "exhausted") return this.stall();
    if (next === "install" || next === "upgrade") return this.retryLater();
    if (next !== "no target") return this.announce(next).then(() => this.remediate(next));
    const message =
      "Failed to perform remediation: missing target release for rollback: cannot remediate failed release";
    return this.status.mark("Stalled", "True", "MissingRollbackTarget", message);
  }

  running(action: string): string {
    return `Running '${action}' action with timeout of ${goDuration(this.release.spec[action]?.timeout ?? this.release.spec.timeout ?? "5m")}`;
  }

  announce(action: string) {
    this.status.mark("Reconciling", "True", "Progressing", this.running(action));
    return this.status.save();
  }

  policy(action = this.fields.lastAttemptedReleaseAction) {
    const { strategy, remediation = {} } = this.release.spec[action] ?? {};
    const { retries = 0, remediateLastFailure = action === "upgrade" && retries > 0 } = remediation;
    const failures = this.fields[`${action}Failures`] ?? 0;
    return {
      retry: strategy?.name === "RetryOnFailure" && (strategy.retryInterval ?? "5m"),
      failures,
      isSpent: retries >= 0 && failures > retries,
      remediateLastFailure,
      remedy: action === "install" ? "uninstall" : (remediation.strategy ?? "rollback"),
    };
  }

  async choose(): Promise<string> {
    const [stored] = await this.helm.stored().catch((error) => {
      const { origin, host } = URL.parse(/https:\S+/.exec(error.message)?.[0] ?? "") ?? {};
      const why = origin
        ? `Get "${origin}/api/v1/secrets": dial tcp ${host}: connect: connection refused`
        : error.message;
      throw new Unmet(
        "StateError",
        `Could not determine release state: failed to retrieve last release from storage: query: failed to query with labels: ${why}`,
      );
    });
    if (stored?.info.status === "uninstalling") {
      throw new Unmet(
        "StateError",
        "Could not determine release state: unable to determine state for release with status 'uninstalling'",
      );
    }
    const isForced = this.takeToken("forceAt", "lastHandledForceAt");
    const within = (action: string) => (this.policy(action).isSpent && !isForced ? "exhausted" : action);
    if (!stored) return within("install");
    if (stored.version !== this.fields.history?.[0]?.version) {
      this.fields.history = undefined;
      return "upgrade";
    }
    if (stored.info.status === "failed") return this.afterFailure(isForced);
    const isInSync =
      stored.chart.metadata.version === this.source.status.artifact.revision &&
      configDigest(stored.config) === configDigest(this.values);
    if (!isInSync) return within("upgrade");
    this.trimHistory();
    return isForced ? "upgrade" : "rest";
  }

  afterFailure(isForced: boolean): string {
    const { retry, failures, isSpent, remediateLastFailure, remedy } = this.policy();
    if (retry) this.trimHistory();
    if (retry || failures === 0 || isForced) return "upgrade";
    if (isSpent && !remediateLastFailure) return "exhausted";
    this.trimHistory();
    return remedy === "rollback" && !this.lastGood() ? "no target" : remedy;
  }

  lastGood() {
    return this.fields.history.slice(1).find(({ status }) => status === "deployed" || status === "superseded");
  }

  trimHistory() {
    const good = this.policy().retry ? undefined : this.lastGood();
    this.fields.history = this.fields.history.slice(0, good ? this.fields.history.indexOf(good) + 1 : 5);
  }

  /** Resolves with whether Helm stored a revision. */
  async releaseBy(action: string): Promise<boolean> {
    const { fields, status } = this;
    if (action === "install") fields.history = undefined;
    fields.lastAttemptedReleaseAction = action;
    status.drop("Remediated");
    const before = (await this.helm.stored())[0]?.version;
    const error = await this.helm[action](this.source.status.artifact, this.values);
    const latest = await this.record(action, before);
    const title = action === "install" ? "Install" : "Upgrade";
    if (error) {
      status.mark(
        "Released",
        "False",
        `${title}Failed`,
        `Helm ${action} failed for release ${this.name} with chart ${this.chart}: ${error}`,
      );
      fields.failures = (fields.failures ?? 0) + 1;
      if (latest) fields[`${action}Failures`] = this.policy().failures + 1;
    } else {
      status.mark(
        "Released",
        "True",
        `${title}Succeeded`,
        `Helm ${action} succeeded for release ${this.name}.v${latest.version} with chart ${this.chart}`,
      );
      if (this.policy().retry) clearFailures(fields);
    }
    this.summarise();
    return !!latest;
  }

  async record(action: string, before?: number) {
    const stored = await this.helm.stored();
    if (stored[0]?.version === before) return undefined;
    const older = (this.fields.history ?? []).map((each) => ({
      ...each,
      status: stored.find(({ version }) => version === each.version)?.info.status ?? each.status,
    }));
    this.fields.history = [
      { ...snapshotOf(stored[0], action), namespace: identityOf(this.release).targetNamespace },
      ...older,
    ];
    this.fields.inventory = await this.helm.inventoryOf(stored[0], this.source.status.artifact);
    return stored[0];
  }

  async remediate(remedy: string) {
    const [latest] = this.fields.history;
    const good = this.lastGood();
    const error = await this.helm[remedy](good?.version);
    const outcome = error ? `failed: ${error}` : "succeeded";
    const mark = (title: string, what: string) =>
      this.status.mark(
        "Remediated",
        error ? "False" : "True",
        `${title}${error ? "Failed" : "Succeeded"}`,
        `Helm ${what} ${outcome}`,
      );
    if (error) this.fields.failures++;
    if (remedy === "rollback") {
      await this.record("rollback", latest.version);
      mark(
        "Rollback",
        `rollback to previous release ${this.name}.v${good.version} with chart ${good.chartName}@${good.chartVersion}`,
      );
      this.summarise();
    } else {
      Object.assign(latest, { status: "uninstalling", action: "uninstall-remediation" });
      mark("Uninstall", `uninstall remediation for release ${this.name}.v${latest.version} with chart ${this.chart}`);
    }
    const startsOver = remedy === "uninstall" && this.fields.lastAttemptedReleaseAction === "upgrade";
    return this.policy().isSpent && !startsOver ? this.stall() : this.retryLater();
  }

  retryLater() {
    const { retry } = this.policy();
    this.status.mark(
      "Reconciling",
      "True",
      "ProgressingWithRetry",
      retry ? `retrying after ${goDuration(retry)}` : this.status.get("Ready").message,
    );
    if (!retry) throw new Error("another attempt follows");
    return durationMs(retry);
  }

  stall() {
    this.status.mark(
      "Stalled",
      "True",
      "RetriesExceeded",
      `Failed to ${this.fields.lastAttemptedReleaseAction} after ${this.policy().failures} attempt(s)`,
    );
    return undefined;
  }

  rest() {
    if (this.status.get("Released")?.status !== "True") {
      const action = this.status.get("Released")?.reason === "InstallFailed" ? "Install" : "Upgrade";
      const message = `Helm ${action.toLowerCase()} succeeded for release ${this.name}.v${this.fields.history[0].version} with chart ${this.chart}`;
      this.status.mark("Released", "True", `${action}Succeeded`, message);
    }
    this.status.drop("Reconciling", "Remediated");
    this.summarise();
    return durationMs(this.release.spec.interval);
  }

  summarise() {
    const remediated = this.status.get("Remediated");
    const { status, reason, message } = remediated ?? this.status.get("Released");
    this.status.mark("Ready", remediated ? "False" : status, reason, message);
  }
}

export function clearFailures(fields) {
  Object.assign(fields, { failures: undefined, installFailures: undefined, upgradeFailures: undefined });
}
