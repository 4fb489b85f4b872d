// Stands in for source-controller, for GitRepositories, HelmRepositories and the HelmCharts that come from those.

import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { join } from "node:path";
import { maxSatisfying } from "semver";
import { parse } from "yaml";
import { durationMs } from "../../../lib/api/fields.ts";
import { kinds } from "../../../lib/api/kinds.ts";
import { listWatch } from "../../../lib/kube/list-watch.ts";
import { listen } from "../charts.ts";
import type { TestEnv } from "../control-plane.ts";
import { git } from "../git.ts";
import { controlLoop, keyOf, now, refAt } from "../loop.ts";
import { run } from "../processes.ts";
import { artifactFile } from "./helm.ts";
import { onNewIntent, Status, UNSHARDED } from "./status.ts";

class Failure extends Error {
  reason: string;
  constructor(reason: string, message: string) {
    super(message);
    this.reason = reason;
  }
}

export async function startSourceController(testEnv: TestEnv, client): Promise<void> {
  const { signal } = testEnv;
  const storage = createServer(({ url }, response) =>
    readFile(artifactFile(testEnv, { path: new URL(url, "http://storage").pathname })).then(
      (content) => response.end(content),
      () => response.writeHead(404).end(),
    ),
  );
  const port = await listen(storage, signal);
  const indexes = new Map<string, { entries: Record<string, { version: string; urls: string[] }[]> }>();

  function store(object, name: string, content: Buffer, revision?: string) {
    const path = join(object.kind.toLowerCase(), keyOf(object), name);
    const file = artifactFile(testEnv, { path });
    mkdirSync(join(file, ".."), { recursive: true });
    writeFileSync(file, content);
    const digest = `sha256:${createHash("sha256").update(content).digest("hex")}`;
    const old = object.status?.artifact;
    return old?.digest === digest
      ? old
      : {
          path,
          url: `http://127.0.0.1:${port}/${path}`,
          revision: revision ?? digest,
          digest,
          size: content.length,
          lastUpdateTime: now(),
        };
  }

  async function download(url: URL): Promise<Buffer> {
    if (url.hostname !== "127.0.0.1") throw new Error("the sandbox reaches only loopback");
    const response = await fetch(url);
    if (!response.ok) throw new Error(`failed to fetch ${url} : ${response.status} ${response.statusText}`);
    return Buffer.from(await response.arrayBuffer());
  }

  async function fetchIndex(repository) {
    const content = await download(new URL(`${repository.spec.url}/index.yaml`)).catch((error) => {
      throw new Failure(
        "Failed",
        `failed to fetch Helm repository index: failed to cache index to temporary file: ${error.message}`,
      );
    });
    indexes.set(keyOf(repository), parse(content.toString()));
    const artifact = store(repository, "index.yaml", content);
    return { artifact, reason: "Succeeded", message: `stored artifact: revision '${artifact.revision}'` };
  }

  async function fetchCommit(repository) {
    const { url, ref } = repository.spec;
    const commit = ref.commit ?? (await git(testEnv, "ls-remote", url, ref.branch)).split("\t")[0];
    const artifact = store(repository, "commit", Buffer.from(commit), `${ref.branch}@sha1:${commit}`);
    return { artifact, reason: "Succeeded", message: `stored artifact for revision '${artifact.revision}'` };
  }

  function unknownVersion({ spec }) {
    const detail = `no '${spec.chart}' chart with version matching '${spec.version}' found`;
    return new Failure(
      "InvalidChartReference",
      `invalid chart reference: failed to get chart version for remote reference: ${detail}`,
    );
  }

  async function pullFromIndex(chart, repository) {
    const index = indexes.get(keyOf(repository));
    if (!index || !repository.status?.artifact) {
      throw new Failure(
        "NoSourceArtifact",
        `no artifact available for HelmRepository source '${repository.metadata.name}'`,
      );
    }
    const entries = index.entries[chart.spec.chart] ?? [];
    const version = maxSatisfying(
      entries.map((entry) => entry.version),
      chart.spec.version,
    );
    if (!version) throw unknownVersion(chart);
    const url = new URL(entries.find((entry) => entry.version === version).urls[0], `${repository.spec.url}/`);
    const content = await download(url).catch((error) => {
      throw new Failure(
        "ChartPullError",
        `chart pull error: failed to download chart for remote reference: ${error.message}`,
      );
    });
    return { version, content };
  }

  async function pullFromRegistry(chart, { spec, metadata }) {
    if (new URL(spec.url).hostname !== "127.0.0.1")
      throw new Failure("ChartPullError", "the sandbox reaches only loopback");
    const folder = join(testEnv.folder, "pulls", chart.metadata.uid);
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(join(folder, "out"), { recursive: true });
    const secret =
      spec.certSecretRef &&
      (await client.get({ ...kinds.secret, namespace: metadata.namespace, ...spec.certSecretRef }));
    if (secret) writeFileSync(join(folder, "ca.crt"), Buffer.from(secret.data["ca.crt"], "base64"));
    const args = [
      "pull",
      `${spec.url}/${chart.spec.chart}`,
      "--version",
      chart.spec.version,
      "--destination",
      join(folder, "out"),
    ];
    const { code, stderr } = await run(
      testEnv.programs.helm,
      [...args, ...(secret ? ["--ca-file", join(folder, "ca.crt")] : [])],
      testEnv,
    );
    if (code !== 0)
      throw new Failure(
        "ChartPullError",
        `chart pull error: failed to download chart for remote reference: ${stderr.trim()}`,
      );
    const [file] = readdirSync(join(folder, "out"));
    return {
      version: file.slice(chart.spec.chart.length + 1, -".tgz".length),
      content: readFileSync(join(folder, "out", file)),
    };
  }

  async function fetchChart(chart, status) {
    const { kind, name } = chart.spec.sourceRef;
    const repository = await client.get({ ...kinds.helmRepository, kind, namespace: chart.metadata.namespace, name });
    if (!repository)
      throw new Failure(
        "SourceUnavailable",
        `failed to get source: ${kind}.source.toolkit.fluxcd.io "${name}" not found`,
      );
    const { version, content } = await (repository.spec.type === "oci" ? pullFromRegistry : pullFromIndex)(
      chart,
      repository,
    );
    status.fields.observedChartName = chart.spec.chart;
    const artifact = store(chart, `${chart.spec.chart}-${version}.tgz`, content, version);
    return {
      artifact,
      reason: "ChartPullSucceeded",
      message: `pulled '${chart.spec.chart}' chart with version '${version}'`,
    };
  }

  /** Resolves with whether to come back. */
  async function refresh(object, status, fetchArtifact): Promise<boolean> {
    const observedGeneration = object.metadata.generation;
    try {
      const { artifact, reason, message } = await fetchArtifact(object, status);
      status.drop("Stalled", "Reconciling", "FetchFailed");
      for (const type of ["Ready", "ArtifactInStorage"]) status.mark(type, "True", reason, message);
      Object.assign(status.fields, { artifact, observedGeneration });
      return true;
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      status.mark("FetchFailed", "True", error.reason, error.message);
      status.mark("Ready", "False", error.reason, error.message);
      status.mark("Reconciling", "True", "ProgressingWithRetry", "building artifact");
      if (error.reason !== "InvalidChartReference") throw error;
      status.mark("Stalled", "True", error.reason, error.message);
      Object.assign(status.fields, { observedGeneration });
      return false;
    } finally {
      await status.save();
    }
  }

  const controller = (kind, fetchArtifact, afterwards = async (_object) => {}) => {
    const wake = controlLoop(2, signal, async (key) => {
      const object = await client.get(refAt(kind, key));
      // An OCI repository has no status, ever.
      if (!object || object.spec.suspend || object.spec.type === "oci") return undefined;
      const status = new Status(client, object);
      status.fields.lastHandledReconcileAt = object.metadata.annotations?.["reconcile.fluxcd.io/requestedAt"];
      if (!(await refresh(object, status, fetchArtifact))) return undefined;
      if (status.fields.artifact.digest !== object.status?.artifact?.digest) await afterwards(object);
      return durationMs(object.spec.interval ?? "1m");
    });
    void listWatch(client, kind, onNewIntent(wake), { signal, labelSelector: UNSHARDED });
    return wake;
  };

  controller(kinds.gitRepository, fetchCommit);
  const wakeChart = controller(kinds.helmChart, fetchChart);
  controller(kinds.helmRepository, fetchIndex, async ({ metadata }) => {
    const charts = await client.list(kinds.helmChart, { namespace: metadata.namespace, labelSelector: UNSHARDED });
    for (const chart of charts) if (chart.spec.sourceRef.name === metadata.name) wakeChart(keyOf(chart));
  });
}
