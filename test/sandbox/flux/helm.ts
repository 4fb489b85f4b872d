// The real helm, and its storage, for one release on its target.
import assert from "node:assert";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { parseTarGzip } from "nanotar";
import { kinds } from "../../../lib/api/kinds.ts";
import { groupOf } from "../../../lib/api/object.ts";
import { identityOf } from "../../../lib/flux/identity.ts";
import { originLabels } from "../../../lib/flux/inventory.ts";
import { digest } from "../../../lib/util/digest.ts";
import { parseYaml } from "../../../lib/util/yaml.ts";
import type { TestEnv } from "../control-plane.ts";
import { eventually, run } from "../processes.ts";

export const configDigest = (values) => `sha256:${digest(values ?? {}, 64)}`;

export const artifactFile = ({ folder }: TestEnv, { path }) => join(folder, "artifacts", path);

export function helmFor(
  testEnv: TestEnv,
  release,
  target: { client; kubeconfig: string },
  identity = identityOf(release),
) {
  const { releaseName, storageNamespace, targetNamespace } = identity;
  const file = (name: string, content: string) => {
    const path = join(testEnv.folder, `${release.metadata.uid}.${name}`);
    writeFileSync(path, content, { mode: 0o600 });
    return path;
  };

  /** Resolves with the error, as Flux would word it, or with nothing. */
  async function helm(action: string, args: string[]): Promise<string | undefined> {
    const isApart = storageNamespace !== targetNamespace;
    if (isApart && !(await target.client.get({ ...kinds.namespace, name: storageNamespace }))) {
      return `create: failed to create: namespaces "${storageNamespace}" not found`;
    }
    const policy = release.spec[action] ?? {};
    const common = [
      ...[
        "--namespace",
        storageNamespace,
        "--kubeconfig",
        file("kubeconfig", target.kubeconfig),
        "--timeout",
        policy.timeout ?? release.spec.timeout ?? "5m",
      ],
      `--wait=${policy.disableWait ? "hookOnly" : "watcher"}`,
      ...(policy.disableHooks ? ["--no-hooks"] : []),
    ];
    const env = {
      ...testEnv.env,
      HELM_PLUGINS: import.meta.dirname,
      SANDBOX_NODE: process.execPath,
      // The command line keeps a release where its objects go, so the post-renderer moves them.
      TARGET_NAMESPACE: isApart ? targetNamespace : undefined,
      ORIGIN_LABELS: JSON.stringify(originLabels(release)),
    };
    const { code, stderr } = await run(testEnv.programs.helm, [action, releaseName, ...args, ...common], {
      env,
      signal: testEnv.signal,
    });
    return code === 0 ? undefined : inFluxsWords(stderr);
  }

  const chartArgs = (artifact, values) => [
    ...[artifactFile(testEnv, artifact), "--values", file("values.json", JSON.stringify(values))],
    ...["--post-renderer", "origin-labels", "--take-ownership", "--force-conflicts"],
    // Server-side apply refuses unknown fields anyway, and the schemas are costly to serve.
    "--disable-openapi-validation",
  ];
  const historyMax = `--history-max=${release.spec.maxHistory ?? 5}`;

  /** As from Flux 2.8, any policy but Skip overwrites, and the CRDs are waited for only where the pods are. */
  async function act(action: string, artifact, values, flags: string[]) {
    const { crds: policy, disableWait } = release.spec[action] ?? {};
    const crds = policy === "Skip" ? [] : await crdsOf(artifactFile(testEnv, artifact));
    for (const crd of crds) await target.client.apply(crd, "anything");
    for (const { spec } of disableWait ? [] : crds) {
      const { name } = spec.versions.find(({ served }) => served);
      const kind = { apiVersion: `${spec.group}/${name}`, kind: spec.names.kind };
      await eventually(async () => assert(await target.client.serves(kind)));
    }
    return helm(action, [...chartArgs(artifact, values), "--skip-crds", ...flags]);
  }

  return {
    install: (artifact, values) =>
      act("install", artifact, values, release.spec.install?.createNamespace ? ["--create-namespace"] : []),
    upgrade: (artifact, values) => act("upgrade", artifact, values, ["--reset-values", historyMax]),
    rollback: (version: number) => helm("rollback", [String(version), "--force-conflicts", historyMax]),
    uninstall: () => helm("uninstall", ["--ignore-not-found"]),

    /** Helm's own records, newest first. */
    async stored() {
      const secrets = await target.client.list(kinds.secret, {
        namespace: storageNamespace,
        labelSelector: `name=${releaseName},owner=helm`,
      });
      const unpack = ({ data }) =>
        JSON.parse(gunzipSync(Buffer.from(Buffer.from(data.release, "base64").toString(), "base64")).toString());
      return secrets.map(unpack).sort((a, b) => b.version - a.version);
    },

    /** Flux lists all of the chart's crds folders too, whatever it did with them. */
    async inventoryOf({ manifest }, artifact) {
      const objects = [
        ...(await crdsOf(artifactFile(testEnv, artifact))),
        ...parseYaml(manifest ?? "").map(({ data }) => data),
      ];
      const entries = objects.map(async (data) => {
        const isNamespaced = (await target.client.resourceOf(data))?.namespaced;
        const namespace = data.metadata.namespace ?? (isNamespaced ? targetNamespace : "");
        return {
          id: [namespace, data.metadata.name.replaceAll(":", "__"), groupOf(data), data.kind].join("_"),
          v: data.apiVersion.split("/").at(-1),
        };
      });
      return { entries: await Promise.all(entries) };
    },
  };
}

/** Flux waits with its own poller, whose errors differ from those of the command line. */
function inFluxsWords(stderr: string): string {
  const error = stderr
    .slice(stderr.search(/^Error: /m))
    .replace(/^Error: ((INSTALLATION|UPGRADE) FAILED: )?/, "")
    .trim();
  const unready = [...error.matchAll(/resource (\S+) not ready\. status: (\w+)/g)];
  if (unready.length === 0) return error;
  const hook = /^(failed (pre|post)-install|(pre|post)-upgrade hooks failed): /.exec(error)?.[0] ?? "";
  const how = unready.some(([, , status]) => status === "Failed")
    ? "failed early due to stalled resources"
    : "timeout waiting for";
  return `${hook}${how}: [${unready.map(([, name, status]) => `${name} status: '${status}'`).join(", ")}]`;
}

export function snapshotOf(record, action?: string) {
  const time = (text: string) => new Date(text).toISOString().replace(/\.\d+/, "");
  return {
    action,
    apiVersion: "v2",
    name: record.name,
    namespace: record.namespace,
    version: record.version,
    status: record.info.status,
    chartName: record.chart.metadata.name,
    chartVersion: record.chart.metadata.version,
    configDigest: configDigest(record.config),
    digest: `sha256:${digest(record, 64)}`,
    firstDeployed: time(record.info.first_deployed),
    lastDeployed: time(record.info.last_deployed),
  };
}

async function crdsOf(archive: string) {
  const files = await parseTarGzip(readFileSync(archive));
  return files
    .filter(({ name }) => /^[^/]+(\/charts\/[^/]+)*\/crds\/.*\.(ya?ml|json)$/.test(name))
    .flatMap(({ text }) => parseYaml(text).map(({ data }) => data));
}
