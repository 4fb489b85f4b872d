// Loads the kubeconfig of whoever runs Tender.

import { existsSync, readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import type { RequestOptions } from "node:https";
import { homedir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import { load } from "js-yaml";
import { LRUCache } from "lru-cache";
import * as z from "zod";
import { formatProblem, schemaProblems } from "../api/problem.ts";
import { messageOf } from "../util/strings.ts";
import type { Connection, Credentials } from "./connection.ts";
import { type ExecStatus, execConfig, runPlugin } from "./exec-plugin.ts";

const CREDENTIALS_TTL_MS = 10_000;
/** For a plugin's credential that names no expiry. The plugin may ask a person each time that it runs. */
const PLUGIN_TTL_MS = 300_000;

export interface OwnCluster {
  context: string;
  namespace: string;
  connection: Connection;
}

const entries = z.array(z.looseObject({ name: z.coerce.string() })).nullish();
const configFile = z
  .object({ clusters: entries, users: entries, contexts: entries, "current-context": z.coerce.string().nullish() })
  .nullish();
const contextFields = z.object({ cluster: z.string(), user: z.string().optional(), namespace: z.string().optional() });
const clusterFields = z.looseObject({ server: z.url(), "certificate-authority": z.string().optional() });

/** The fields of a user that the client library does not read as kubectl does. */
const userFields = z.looseObject({
  tokenFile: z.string().optional(),
  as: z.string().optional(),
  "as-uid": z.string().optional(),
  "as-groups": z.array(z.string()).nullish(),
  "as-user-extra": z.record(z.string(), z.array(z.string())).nullish(),
  exec: execConfig.nullish(),
});

type ConfigFile = NonNullable<z.infer<typeof configFile>> & { path: string };

/** An entry's fields, and the folder that its paths are relative to. */
type Entry<T> = { fields: T; folder: string };

/** The operator's own kubeconfig, found as kubectl finds it. Unlike a tenant's, it is trusted. */
export function loadOwnCluster(choice: { kubeconfig?: string; context?: string }, env: NodeJS.ProcessEnv): OwnCluster {
  const usual = (env.KUBECONFIG || join(homedir(), ".kube", "config")).split(delimiter).filter(existsSync);
  const files = (choice.kubeconfig ? [choice.kubeconfig] : usual).map(readConfig);
  const known = files.flatMap(({ contexts }) => contexts?.map(({ name }) => name) ?? []);
  if (known.length === 0 && env.KUBERNETES_SERVICE_HOST && !choice.kubeconfig && !env.KUBECONFIG) return inCluster();
  if (known.length === 0) throw new Error("no kubeconfig found: pass --kubeconfig, or set KUBECONFIG");

  const name = choice.context ?? files.map((file) => file["current-context"]).find(Boolean) ?? "";
  const context = entryOf(files, "context", name, contextFields)?.fields;
  const cluster = context && entryOf(files, "cluster", context.cluster, clusterFields);
  if (!context) throw new Error(`the kubeconfig has no context "${name}": pass --context, one of ${known.join(", ")}`);
  if (!cluster) throw new Error(`the kubeconfig has no cluster "${context.cluster}", which context "${name}" names`);
  const user = entryOf(files, "user", context.user ?? "", userFields) ?? { fields: {}, folder: "" };
  return { context: name, namespace: context.namespace || "default", connection: connect(cluster, user, env) };
}

function readConfig(path: string): ConfigFile {
  try {
    const data = load(readFileSync(path, "utf8"), { json: true });
    const [problem] = schemaProblems(configFile, data);
    if (problem) throw new Error(formatProblem(problem));
    return { ...configFile.parse(data), path };
  } catch (error) {
    // A YAML error goes on to quote the file, credentials and all.
    throw new Error(`kubeconfig ${path}: ${messageOf(error).split("\n")[0]}`);
  }
}

/** The first file with that name wins. No other entry is looked at, so a broken one is in nobody's way. */
function entryOf<T>(
  files: readonly ConfigFile[],
  noun: "context" | "cluster" | "user",
  name: string,
  schema: z.ZodType<T>,
): Entry<T> | undefined {
  for (const file of files) {
    const entry = file[`${noun}s`]?.find((each) => each.name === name);
    if (!entry) continue;
    const [problem] = schemaProblems(schema, entry[noun] ?? {});
    if (problem) throw new Error(`kubeconfig ${file.path}: ${noun} "${name}": ${formatProblem(problem)}`);
    return { fields: schema.parse(entry[noun] ?? {}), folder: dirname(file.path) };
  }
  return undefined;
}

function inCluster(): OwnCluster {
  const config = new KubeConfig();
  config.loadFromCluster();
  const context = config.getContextObject(config.getCurrentContext());
  const credentials = cached(async () => [await credentialsOf(config), CREDENTIALS_TTL_MS]);
  return {
    context: config.getCurrentContext(),
    namespace: context?.namespace ?? "default",
    connection: { server: config.getCurrentCluster()?.server ?? "", credentials },
  };
}

function connect(
  cluster: Entry<z.infer<typeof clusterFields>>,
  user: Entry<z.infer<typeof userFields>>,
  env: NodeJS.ProcessEnv,
): Connection {
  const { exec, tokenFile, as: _as, ...plain } = user.fields;
  const { server } = cluster.fields;
  const config = new KubeConfig();
  // The library refuses plain HTTP, as `kubectl proxy` serves it, unless there is nothing to verify.
  const isPlain = server.startsWith("http:");
  config.loadFromString(
    JSON.stringify({
      "current-context": "own",
      contexts: [{ name: "own", context: { cluster: "own", user: "own" } }],
      clusters: [
        { name: "own", cluster: { ...withPaths(cluster), ...(isPlain && { "insecure-skip-tls-verify": true }) } },
      ],
      users: [{ name: "own", user: withPaths({ ...user, fields: plain }) }],
    }),
  );

  async function read(): Promise<[Credentials, number]> {
    // As with kubectl, no credential goes over plain HTTP.
    if (isPlain) return [{ tls: {}, headers: impersonation(user.fields) }, PLUGIN_TTL_MS];
    const { tls, headers } = await credentialsOf(config);
    Object.assign(headers, impersonation(user.fields));
    if (tokenFile) headers.Authorization = `Bearer ${(await readFile(resolve(user.folder, tokenFile), "utf8")).trim()}`;
    if (!exec || headers.Authorization) return [{ tls, headers }, CREDENTIALS_TTL_MS];
    const command = exec.command.includes("/") ? resolve(user.folder, exec.command) : exec.command;
    const about = {
      ...cluster.fields,
      "certificate-authority-data": tls.ca && Buffer.from(String(tls.ca)).toString("base64"),
    };
    return withPlugins({ tls, headers }, await runPlugin({ ...exec, command }, about, env));
  }
  return { server: server.replace(/\/$/, ""), proxy: config.getCurrentCluster()?.proxyUrl, credentials: cached(read) };
}

function withPlugins({ tls, headers }: Credentials, status: ExecStatus): [Credentials, number] {
  const { token, clientCertificateData: cert = tls.cert, clientKeyData: key = tls.key, expirationTimestamp } = status;
  return [
    { tls: { ...tls, cert, key }, headers: token ? { ...headers, Authorization: `Bearer ${token}` } : headers },
    expirationTimestamp ? Date.parse(expirationTimestamp) - Date.now() - CREDENTIALS_TTL_MS : PLUGIN_TTL_MS,
  ];
}

function withPaths({ fields, folder }: Entry<Record<string, unknown>>): object {
  const isPath = (key: string): boolean => ["certificate-authority", "client-certificate", "client-key"].includes(key);
  return Object.fromEntries(
    Object.entries(fields).map(([key, value]) => [key, isPath(key) && value ? resolve(folder, String(value)) : value]),
  );
}

function impersonation(user: z.infer<typeof userFields>): Credentials["headers"] {
  const extra = Object.entries(user["as-user-extra"] ?? {}).map(([key, values]) => [
    `Impersonate-Extra-${encodeURIComponent(key)}`,
    values,
  ]);
  const named = {
    "Impersonate-User": user.as,
    "Impersonate-Uid": user["as-uid"],
    "Impersonate-Group": user["as-groups"],
  };
  return Object.fromEntries([...Object.entries(named), ...extra].filter(([, value]) => value?.length));
}

/** `read` also says for how many milliseconds its answer holds. */
function cached(read: () => Promise<[Credentials, number]>): Connection["credentials"] {
  const cache = new LRUCache<string, Credentials>({
    max: 1,
    ttl: CREDENTIALS_TTL_MS,
    async fetchMethod(_key, _stale, { options }) {
      const [credentials, lasts] = await read();
      options.ttl = Math.ceil(Math.max(1000, lasts || 0));
      return credentials;
    },
  });
  return () => cache.forceFetch("");
}

async function credentialsOf(config: KubeConfig): Promise<Credentials> {
  const options: RequestOptions = { headers: {} };
  await config.applyToHTTPSOptions(options);
  const { ca, cert, key, servername, rejectUnauthorized = true, auth } = options;
  const headers = options.headers as Credentials["headers"];
  if (auth) headers.Authorization = `Basic ${Buffer.from(auth).toString("base64")}`;
  return { tls: { ca, cert, key, servername, rejectUnauthorized }, headers };
}
