// What Tender leaves outside the hub: messages, logs, notifications and the journal.

import { S3Client } from "@aws-sdk/client-s3";
import { expect } from "vitest";
import { kinds } from "../../../lib/api/kinds.ts";
import { S3Store } from "../../../lib/platform/aws/s3-store.ts";
import { FolderStore } from "../../../lib/telemetry/journal/folder-store.ts";
import { search } from "../../../lib/telemetry/journal/search.ts";
import { eventually } from "../../sandbox/processes.ts";
import { containing } from "../../support/fixture.ts";
import { plainReleases } from "../../support/plain-releases.ts";
import type { Scenarios } from "../scenario.ts";

/** The API server refuses this label, and quotes it. */
const refusedWith = (marker: string) => ({
  ...kinds.configMap,
  metadata: { name: "bad", labels: { a: `${marker}!` } },
});

/** Secrets in values, manifests, kubeconfigs and Helm's errors reach the hub's status, and a person is called. */
export const plantSecrets: Scenarios[string] = async (fixture, running) => {
  await fixture.blueprint([
    fixture.addon("values", { values: { settings: { password: "marker-value" } } }),
    fixture.addon("error", { values: { extra: [refusedWith("marker-helm")] } }),
    fixture.manifest("secret", [
      { ...kinds.secret, metadata: { name: "key" }, stringData: { key: "marker-manifest" } },
    ]),
    fixture.manifest("refused", [refusedWith("marker-refusal")]),
  ]);
  await fixture.cluster("one", "a", { variables: { token: "marker-variable" } });
  const kubeconfig = {
    ...fixture.sandbox.tenants.a.kubeconfig(),
    users: [{ name: "a", user: { token: "marker-token" } }],
  };
  await fixture.apply(kinds.secret, "two", {
    stringData: { value: JSON.stringify(kubeconfig), tender: "marker-kubeconfig: [" },
  });
  await fixture.cluster("two", undefined);
  const plain = await plainReleases(fixture);
  await plain.policy();
  await plain.release("foreign", { values: { extra: [refusedWith("marker-foreign")] } });

  for (const addon of ["values", "secret"]) await fixture.untilAddon(`one-${addon}`, "Available");
  await fixture.untilAddon("one-error", { phase: "Unhealthy", message: containing("marker-helm") });
  await fixture.untilAddon("one-refused", { phase: "Unhealthy", message: containing("marker-refusal") });
  await fixture.untilCluster("two", { reason: "KubeconfigRefused" });
  await plain.until("foreign", "Stalled");
  const lines = () => running.output().notifications.flatMap(({ text }) => text.split("\n"));
  await eventually(() =>
    expect(lines()).toContainEqual(
      expect.stringMatching(`Needs a person \\(ObjectRefused\\).*${fixture.namespace}/foreign`),
    ),
  );
  // Tender tries a refused write again and Flux a failed install, and later tests want the fleet at rest.
  await fixture.patch(kinds.helmRelease, "one-error", { spec: { suspend: true } });
  await fixture.patch(kinds.targetCluster, "one", { spec: { suspend: true } });
};

async function wholeJournal({ TENDER_JOURNAL: place, AWS_ENDPOINT_URL: endpoint }: NodeJS.ProcessEnv) {
  const store = endpoint ? new S3Store(new S3Client({ endpoint }), place.slice(5)) : new FolderStore(place);
  const records = [];
  for await (const record of search(store, { since: 0, until: Date.now() }, expect.fail)) records.push(record);
  return records;
}

export const traces: Scenarios = {
  "promise 9: no planted secret is in a message, a log, a notification or the journal": async (
    { sandbox },
    running,
  ) => {
    const tokens = [sandbox.hub, ...Object.values(sandbox.tenants)].flatMap((plane) => Object.values(plane.tokens));
    const markers = ["marker-", ...["manifest", "token"].map((each) => btoa(`marker-${each}`).slice(0, 12)), ...tokens];
    const places = { ...running.output(), journal: await wholeJournal(running.env) };
    for (const [place, content] of Object.entries(places)) {
      expect(content.length, place).toBeGreaterThan(0);
      const texts = [content].flat().map((each) => JSON.stringify(each));
      const around = (text: string, at: number) => (at < 0 ? [] : text.slice(Math.max(0, at - 150), at + 50));
      expect(
        texts.flatMap((text) => markers.flatMap((marker) => around(text, text.indexOf(marker)))).slice(0, 5),
        place,
      ).toEqual([]);
    }
  },

  "every record of the journal replays with no difference and no cluster": async ({ sandbox }, { env }) => {
    const recorded = (await wholeJournal(env)).length;
    const { code, stdout, stderr } = await sandbox.tender(["replay"], undefined, { ...env, KUBECONFIG: "/dev/null" });
    expect({ code, stdout: stdout.slice(-6000), stderr }).toEqual({
      code: 0,
      stdout: expect.stringMatching(/^Replayed \d+ records: no difference/),
      stderr: "",
    });
    expect(Number(/\d+/.exec(stdout)[0])).toBeGreaterThanOrEqual(Math.max(recorded, 10));
  },

  "the hub refused the chart's service accounts nothing": async ({ sandbox }) => {
    const requests = sandbox.hub.audit().filter(({ user }) => user.username.startsWith("system:serviceaccount:"));
    const denied = requests.filter(({ annotations }) => annotations["authorization.k8s.io/decision"] === "forbid");
    expect(requests).not.toEqual([]);
    expect([
      ...new Set(denied.map(({ user, verb, objectRef }) => `${user.username} ${verb} ${objectRef.resource}`)),
    ]).toEqual([]);
  },
};
