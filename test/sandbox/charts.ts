// The sandbox's own charts, served on loopback as a Helm repository and as an OCI registry.

import { createHash } from "node:crypto";
import { once } from "node:events";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { join } from "node:path";
import { createTarGzip } from "nanotar";
import { printYaml } from "../../lib/util/yaml.ts";
import type { TestEnv } from "./control-plane.ts";
import { run, stdoutOf } from "./processes.ts";

const VERSIONS = ["1.0.0", "1.1.0"];
const image = "images.test/ok:1";

/** All share one set of templates, and differ in their default values. */
const CHARTS = {
  app: { kind: "Deployment", image },
  cni: {
    kind: "DaemonSet",
    image,
    settings: { mtu: 1500, hubble: true },
    pod: { tolerations: [{ operator: "Exists" }] },
  },
  "cert-manager": { kind: "Deployment", image },
  ingress: { kind: "Deployment", image, workload: { replicas: 2 } },
  "flux-operator": { kind: "Deployment", image },
  regressing: { kind: "Deployment", image },
};
const DEFAULTS_AT = { "regressing 1.1.0": { image: "images.test/crash:1" } };

const sha256 = (data: Buffer | string) => createHash("sha256").update(data).digest("hex");

/** A file is text, bytes, or an object to write as YAML. */
export async function archiveOf(chart: { name: string }, contents: Record<string, unknown>): Promise<Buffer> {
  const entries = Object.entries({ "Chart.yaml": chart, ...contents }).map(([path, data]) => ({
    name: `${chart.name}/${path}`,
    data: typeof data === "string" || data instanceof Uint8Array ? data : printYaml([data]),
  }));
  return Buffer.from(await createTarGzip(entries));
}

async function packageCharts({ folder, programs, env }: TestEnv) {
  const charts = Object.keys(CHARTS).flatMap((name) =>
    VERSIONS.map((version) => ({ apiVersion: "v2", name, version })),
  );
  const folders = charts.map((chart) => {
    const at = join(folder, "charts", chart.version, chart.name);
    cpSync(join(import.meta.dirname, "chart"), at, { recursive: true });
    writeFileSync(join(at, "Chart.yaml"), JSON.stringify(chart));
    writeFileSync(
      join(at, "values.yaml"),
      JSON.stringify({ ...CHARTS[chart.name], ...DEFAULTS_AT[`${chart.name} ${chart.version}`] }),
    );
    return at;
  });
  stdoutOf(await run(programs.helm, ["package", "--destination", join(folder, "charts"), ...folders], { env }));
  return charts.map((chart) => ({
    chart,
    archive: readFileSync(join(folder, "charts", `${chart.name}-${chart.version}.tgz`)),
  }));
}

export async function serveCharts(testEnv: TestEnv, certificate: { cert: string; key: string }) {
  const files = new Map<string, { body: Buffer | string; type?: string }>([["/v2/", { body: "{}" }]]);
  const entries = {};
  for (const { chart, archive } of await packageCharts(testEnv)) {
    const file = `${chart.name}-${chart.version}.tgz`;
    files.set(`/${file}`, { body: archive });
    entries[chart.name] = [{ ...chart, urls: [file], digest: sha256(archive) }, ...(entries[chart.name] ?? [])];

    const repository = `/v2/charts/${chart.name}`;
    const blob = (mediaType: string, body: Buffer | string) => {
      files.set(`${repository}/blobs/sha256:${sha256(body)}`, { body });
      return { mediaType, digest: `sha256:${sha256(body)}`, size: body.length };
    };
    const type = "application/vnd.oci.image.manifest.v1+json";
    const body = JSON.stringify({
      schemaVersion: 2,
      mediaType: type,
      config: blob("application/vnd.cncf.helm.config.v1+json", JSON.stringify(chart)),
      layers: [blob("application/vnd.cncf.helm.chart.content.v1.tar+gzip", archive)],
    });
    for (const reference of [chart.version, `sha256:${sha256(body)}`])
      files.set(`${repository}/manifests/${reference}`, { body, type });
    files.set(`${repository}/tags/list`, {
      body: JSON.stringify({ name: `charts/${chart.name}`, tags: VERSIONS }),
      type: "application/json",
    });
  }
  files.set("/index.yaml", { body: JSON.stringify({ apiVersion: "v1", entries }) });

  /** The first part of a path that a test has made fail, or that serves the same files under another URL. */
  const broken = new Set<string>();
  const answer = (request, response) => {
    const [, mirror, path] = /^(?:\/mirrors\/([^/]+))?([^?]*)/.exec(request.url);
    const file = broken.has(mirror) ? undefined : (files.get(request.url) ?? files.get(path));
    if (!file) return response.writeHead(404).end();
    const headers = {
      "content-type": file.type ?? "application/octet-stream",
      "content-length": Buffer.byteLength(file.body),
      "docker-content-digest": `sha256:${sha256(file.body)}`,
    };
    return response.writeHead(200, headers).end(file.body);
  };
  const [http, oci] = await Promise.all(
    [createServer(answer), createTlsServer(certificate, answer)].map((server) => listen(server, testEnv.signal)),
  );
  const url = `http://127.0.0.1:${http}`;

  /** A repository that lists only these versions. Returns the function that lists others, with the repository's `url`. */
  function mirror(name: string, first: string[]) {
    const publish = (versions: string[]) => {
      const listed = Object.entries(entries).map(([chart, all]) => [
        chart,
        all.filter(({ version }) => versions.includes(version)),
      ]);
      files.set(`/mirrors/${name}/index.yaml`, {
        body: JSON.stringify({ apiVersion: "v1", entries: Object.fromEntries(listed) }),
      });
    };
    publish(first);
    return Object.assign(publish, { url: `${url}/mirrors/${name}` });
  }

  /** A repository of a test's own charts, each given by its files. Resolves with its URL. */
  async function repository(name: string, own: { name: string; version?: string; files: Record<string, object> }[]) {
    const listed = {};
    for (const { files: contents, ...given } of own) {
      const chart = { apiVersion: "v2", version: "1.0.0", ...given };
      const [file, body] = [`${chart.name}-${chart.version}.tgz`, await archiveOf(chart, contents)];
      files.set(`/mirrors/${name}/${file}`, { body });
      listed[chart.name] = [{ ...chart, urls: [file], digest: sha256(body) }, ...(listed[chart.name] ?? [])];
    }
    files.set(`/mirrors/${name}/index.yaml`, { body: JSON.stringify({ apiVersion: "v1", entries: listed }) });
    return `${url}/mirrors/${name}`;
  }
  return { url, mirror, repository, oci: `oci://127.0.0.1:${oci}/charts`, ca: certificate.cert, broken, files };
}

/** Resolves with the port. */
export async function listen(server, signal: AbortSignal): Promise<number> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  signal.addEventListener("abort", () => server.close().closeAllConnections?.());
  return server.address().port;
}
