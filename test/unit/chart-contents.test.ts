import { createHash } from "node:crypto";
import { createServer } from "node:http";
import { describe, expect, it, onTestFinished } from "vitest";
import { createArtifactFetcher } from "../../lib/engine/artifacts.ts";
import { Caches } from "../../lib/engine/contract/caches.ts";
import { inspectSource } from "../../lib/flux/chart-inspector.ts";
import { KubeClient } from "../../lib/kube/client.ts";
import { fixedConnection } from "../../lib/kube/connection.ts";
import { crdsUnder, inspectChart } from "../../lib/render/chart-contents.ts";
import { holdsRelease, withActionSettings } from "../../lib/render/helm-actions.ts";
import { archiveOf, listen } from "../sandbox/charts.ts";
import { customKind } from "../support/custom-kind.ts";

const chart = (files: object, fields = {}) => archiveOf({ name: "app", ...fields }, files);
const hook = (events: string) => `metadata:\n  annotations:\n    "helm.sh/hook": ${events}\n`;

describe("a chart", () => {
  it.each([
    ["nowhere", { "templates/a.yaml": "# helm.sh/hook: post-install\n", "README.md": hook("post-install") }, []],
    ["in a template", { "templates/a.yaml": hook("pre-install,post-upgrade") }, ["post-upgrade", "pre-install"]],
    ["in its values", { "values.yaml": "jobAnnotations:\r\n  helm.sh/hook: post-install\r\n" }, ["post-install"]],
    [
      "in a subchart",
      { "charts/b/Chart.yaml": { name: "b" }, "charts/b/templates/a.yaml": hook("post-install") },
      ["post-install"],
    ],
  ])("has hooks %s", async (_where, files, hooks) => {
    expect(inspectChart(await chart(files)).hooks).toEqual(hooks);
  });

  it("holds a packed subchart's CRDs only while that subchart is on", async () => {
    const inner = await archiveOf({ name: "crds" }, { "crds/a.yaml": customKind("a.test", "Thing").crd });
    const contents = inspectChart(
      await chart(
        { "charts/crds-1.0.0.tgz": inner, "values.yaml": { crds: { enabled: false } } },
        { dependencies: [{ name: "crds", condition: "crds.enabled" }] },
      ),
    );
    expect(
      [undefined, { crds: { enabled: true } }].map((values) => crdsUnder(contents, values).map(({ kind }) => kind)),
    ).toEqual([[], ["Thing"]]);
  });
});

describe("a release", () => {
  const noWait = { disableWait: true };
  const release = (spec = {}) => ({
    metadata: { name: "a", annotations: {} },
    spec: { install: noWait, upgrade: noWait, ...spec },
  });
  const contents = (...hooks: string[]) => ({ hooks, crds: [] });

  it.each([
    ["no hooks", contents("pre-install"), {}, [true, true]],
    ["a post-install hook", contents("post-install"), {}, [undefined, true]],
    ["a post-upgrade hook", contents("post-upgrade"), {}, [true, undefined]],
    [
      "a hook in the user's values",
      contents(),
      { values: { a: { "helm.sh/hook": "post-install" } } },
      [undefined, true],
    ],
    ["hooks that are off", contents("post-install"), { install: { ...noWait, disableHooks: true } }, [true, true]],
    ["unknown contents", undefined, {}, [undefined, undefined]],
  ])("of a chart with %s skips the waits %j", (_what, given, spec, expected) => {
    const written = withActionSettings(release(spec), { contents: given });
    expect([written.spec.install.disableWait, written.spec.upgrade.disableWait]).toEqual(expected);
    expect([given, undefined].map((known) => holdsRelease(written, release(spec), known))).toEqual([true, true]);
  });

  it("promise 14: of version 0.1.0 is written again only for a hook that needs the wait", () => {
    const live = { ...release(), status: { history: [] } };
    const known = [undefined, contents(), contents("post-install"), contents("post-upgrade")];
    expect(known.map((each) => holdsRelease(live, release(), each))).toEqual([true, true, true, false]);
  });

  it("keeps the CRD policy of the HelmRelease that it adopts", () => {
    const adopted = { ...release(), metadata: { annotations: { "tender.dev/adopted": "{}" } } };
    const policyOver = (crds) =>
      withActionSettings(adopted, { live: release({ upgrade: { crds } }) }).spec.upgrade.crds;
    expect(["Skip", undefined].map(policyOver)).toEqual([undefined, "CreateReplace"]);
  });
});

describe("a chart's artifact", () => {
  async function served() {
    const [archive, requests, stop] = [
      await chart({ "templates/a.yaml": hook("post-install") }),
      [],
      new AbortController(),
    ];
    const server = createServer(({ url }, response) => response.end(requests.push(url) && archive));
    const origin = `http://127.0.0.1:${await listen(server, stop.signal)}`;
    onTestFinished(() => stop.abort());
    const [hub, fetchArtifact] = [
      new KubeClient(fixedConnection({ server: origin, tls: {} })),
      createArtifactFetcher(),
    ];
    const clients = { caches: new Caches(), artifact: (url: URL) => fetchArtifact(hub, url) };
    const inspect = (url: string, digest = `sha256:${createHash("sha256").update(archive).digest("hex")}`) =>
      inspectSource(clients, {
        kind: "HelmChart",
        metadata: { namespace: "n", name: "a" },
        status: { artifact: { url, digest } },
      });
    return { origin, requests, inspect };
  }

  it("is fetched once, through the hub's proxy where it is a Service's", async () => {
    const { requests, inspect } = await served();
    const url = "http://source-controller.flux-system.svc.cluster.local./helmchart/n/a/app.tgz";
    for (const { contents } of [...(await Promise.all([inspect(url), inspect(url)])), await inspect(url)])
      expect(contents.hooks).toEqual(["post-install"]);
    expect(requests).toEqual([
      "/api/v1/namespaces/flux-system/services/source-controller%3A80/proxy/helmchart/n/a/app.tgz?",
    ]);
  });

  it("is not fetched from outside its source's folder, nor believed with another digest", async () => {
    const { origin, requests, inspect } = await served();
    expect([await inspect(`${origin}/helmchart/n/a/../b/app.tgz`), requests]).toEqual([
      { failure: "Flux names no address for it" },
      [],
    ]);
    expect((await inspect(`${origin}/helmchart/n/a/app.tgz`, "sha256:0")).failure).toContain("digest");
  });
});
