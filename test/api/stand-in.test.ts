// Drives the sandbox's Flux into recorded states. With the real controllers on PATH it checks the test instead.
import { describe, expect, it } from "vitest";
import { kinds } from "../../lib/api/kinds.ts";
import { eventually } from "../sandbox/processes.ts";
import { fixtureIn } from "../support/fixture.ts";
import { recording } from "../support/recordings.ts";
import { useSandbox } from "../support/use-sandbox.ts";

const sandbox = useSandbox({ flux: true });

/** Leaves out what differs from run to run, and Helm's own words, which differ with the chart and with timing. */
function reportOf({ status = {} }) {
  const message = (text) => text.replace(/( with chart \S+: | is not ready: ).*/s, "$1");
  return {
    conditions: status.conditions?.map(
      (each) => `${each.type} ${each.status} ${each.reason} ${each.observedGeneration}: ${message(each.message)}`,
    ),
    history: status.history?.map(({ version, status, name, namespace, chartName, chartVersion }) =>
      [version, status, name, namespace, chartName, chartVersion].join(" "),
    ),
    inventory: status.inventory,
    artifact: status.artifact?.revision,
    ...Object.fromEntries(
      [
        "observedGeneration",
        "installFailures",
        "upgradeFailures",
        "lastAttemptedGeneration",
        "lastAttemptedReleaseAction",
        "storageNamespace",
        "helmChart",
      ].map((field) => [field, status[field]]),
    ),
  };
}

/** A few charts were recorded before source-controller had come to them. */
const isReported = ({ kind, status }) => kind === "HelmRelease" || (kind === "HelmChart" && status.conditions);

/** The spec that a release had first, where the recording is of its second. */
const FIRST_SPECS = {
  "field-immutable": { values: { image: "images.test/ok:1" } },
  "upgrade-rolled-back": { values: { image: "images.test/ok:1" } },
};

describe.concurrent("Flux reports as recorded", () => {
  it.each([
    "upgrade-rolled-back",
    "uninstalled-and-stalled",
    "healthy",
    "no-wait-pods-starting",
    "slow-install-still-starting",
    "retry-on-failure-pods-recovered",
    "field-immutable",
    "template-error",
    "kind-not-served",
    "chart-version-unknown",
    "dependency-missing",
    "values-secret-missing",
    "kubeconfig-missing",
    "no-controller-for-shard",
  ])("%s", async (state) => {
    const objects = recording(state).filter(
      ({ apiVersion, metadata }) => apiVersion.includes("fluxcd") && !metadata.labels?.["helm.toolkit.fluxcd.io/name"],
    );
    const fixture = await fixtureIn(sandbox, objects[0].metadata.namespace);
    const apply = ({ apiVersion, kind, metadata, spec }, changes) =>
      fixture.apply({ apiVersion, kind }, metadata.name, { spec: { ...spec, ...changes } }, metadata.labels);
    const releases = objects.filter(({ kind }) => kind === "HelmRelease");
    for (const object of objects.toReversed())
      await apply(
        object,
        { HelmRepository: { url: sandbox.charts.url }, HelmRelease: FIRST_SPECS[state] }[object.kind],
      );
    if (FIRST_SPECS[state]) {
      await fixture.untilCondition(kinds.helmRelease, releases[0].metadata.name, "Ready", { status: "True" });
      await apply(releases[0]);
    }
    for (const object of recording(state).filter(isReported)) {
      await eventually(async () =>
        expect(
          reportOf(await fixture.get({ apiVersion: object.apiVersion, kind: object.kind }, object.metadata.name)),
        ).toEqual(reportOf(object)),
      );
    }
  });
});
