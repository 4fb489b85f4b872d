import { generateKeyPairSync, randomUUID } from "node:crypto";
import { closeSync, mkdirSync, openSync, readFileSync, readSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { KubeClient } from "../../lib/kube/client.ts";
import { fixedConnection } from "../../lib/kube/connection.ts";
import { Transport } from "../../lib/kube/transport.ts";
import { type Daemon, eventually, freePort, startDaemon } from "./processes.ts";
import type { Programs } from "./programs.ts";

/** Where the sandbox keeps its files and its processes. */
export interface TestEnv {
  folder: string;
  programs: Programs;
  env: NodeJS.ProcessEnv;
  signal: AbortSignal;
  start(name: string, file: string, args: string[], env?: NodeJS.ProcessEnv): Daemon;
}

export function testEnvIn(folder: string, programs: Programs, signal: AbortSignal): TestEnv & { daemons: Daemon[] } {
  const daemons: Daemon[] = [];
  // Nothing of the user's is passed on: no kubeconfig, no Helm settings, no proxy, no cloud credentials.
  const env = {
    PATH: process.env.PATH,
    HOME: folder,
    // Memory for speed, in every Go program.
    GOGC: "300",
    KUBECONFIG: join(folder, "kubeconfig"),
    AWS_EC2_METADATA_DISABLED: "true",
    AWS_ACCESS_KEY_ID: "sandbox",
    AWS_SECRET_ACCESS_KEY: "sandbox",
    AWS_REGION: "us-east-1",
    AWS_ENDPOINT_URL: "http://127.0.0.1:9",
  };
  const start = (name, file, args, more) => {
    signal.throwIfAborted();
    daemons.push(startDaemon(file, args, join(folder, `${name}.log`), { ...env, ...more }));
    return daemons.at(-1);
  };
  return { folder, programs, env, signal, daemons, start };
}

/** One etcd serves every control plane, each under its own prefix. */
export async function startEtcd(testEnv: TestEnv): Promise<string> {
  const [url, peer] = [`http://127.0.0.1:${await freePort()}`, `http://127.0.0.1:${await freePort()}`];
  const flags = {
    "data-dir": join(testEnv.folder, "etcd"),
    "listen-client-urls": url,
    "advertise-client-urls": url,
    "listen-peer-urls": peer,
    "initial-advertise-peer-urls": peer,
    "initial-cluster": `default=${peer}`,
    "unsafe-no-fsync": true,
  };
  const etcd = testEnv.start("etcd", testEnv.programs.etcd, asFlags(flags), {
    ETCD_UNSUPPORTED_ARCH: process.arch === "arm64" ? "arm64" : undefined,
  });
  await eventually(() => etcd.check() ?? fetch(`${url}/health`));
  return url;
}

export function asFlags(flags: Record<string, unknown>): string[] {
  return Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
}

/** `guest` has no rights but those that a test grants. */
const USERS = {
  admin: "system:masters",
  tender: "system:masters",
  guest: "guests",
  "faults-tender": "system:masters",
  "faults-user": "system:masters",
  bench: "system:masters",
};
type User = keyof typeof USERS | (string & {});

const WRITES = ["create", "update", "patch", "delete", "deletecollection"];
const TENDERS = ["system:serviceaccounts:tender-system", "tender:functions"];

const AUDIT_POLICY = {
  apiVersion: "audit.k8s.io/v1",
  kind: "Policy",
  omitStages: ["RequestReceived", "ResponseStarted"],
  rules: [
    { level: "Request", users: ["tender"], verbs: WRITES },
    { level: "Metadata", users: ["tender"] },
    { level: "Request", userGroups: TENDERS, verbs: WRITES },
    { level: "Metadata", userGroups: TENDERS },
    { level: "RequestResponse", users: ["faults-tender", "faults-user"], verbs: WRITES },
    { level: "Metadata", users: ["bench"], verbs: ["get", "list"] },
    { level: "None" },
  ],
};

/** Each line is parsed once, since tests poll a log of many megabytes. */
function followJsonLines(file: string) {
  const entries = [];
  let offset = 0;
  return () => {
    const fresh = Buffer.alloc(statSync(file).size - offset);
    const descriptor = openSync(file, "r");
    readSync(descriptor, fresh, { position: offset });
    closeSync(descriptor);
    const whole = fresh.subarray(0, fresh.lastIndexOf("\n") + 1);
    offset += whole.length;
    for (const line of whole.toString().split("\n").slice(0, -1)) entries.push(JSON.parse(line));
    return [...entries];
  };
}

const CONTROLLERS = [
  "deployment",
  "replicaset",
  "daemonset",
  "statefulset",
  "job",
  "ttl-after-finished",
  "garbagecollector",
  "namespace",
  "serviceaccount-token",
];

export type ControlPlane = Awaited<ReturnType<typeof startControlPlane>>;

export async function startControlPlane(
  testEnv: TestEnv,
  name: string,
  etcd: string,
  { controllers = true, apiServerFlags = {} } = {},
) {
  const folder = join(testEnv.folder, name);
  mkdirSync(folder);
  const write = (file: string, content: string) => {
    writeFileSync(join(folder, file), content, { mode: 0o600 });
    return join(folder, file);
  };
  const tokens = Object.fromEntries(Object.keys(USERS).map((user) => [user, randomUUID()]));
  const signingKey = write(
    "signing.key",
    generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({ type: "sec1", format: "pem" }).toString(),
  );
  const port = await freePort();
  const server = `https://127.0.0.1:${port}`;
  const flags = asFlags({
    "etcd-servers": etcd,
    "etcd-prefix": `/${name}`,
    "cert-dir": folder,
    "bind-address": "127.0.0.1",
    "advertise-address": "127.0.0.1",
    "secure-port": port,
    "endpoint-reconciler-type": "none",
    // Without this, a webhook makes it dial a Service's address, which is not loopback.
    "enable-aggregator-routing": true,
    "service-cluster-ip-range": "10.96.0.0/16",
    "service-account-issuer": server,
    "service-account-key-file": signingKey,
    "service-account-signing-key-file": signingKey,
    "token-auth-file": write(
      "tokens.csv",
      Object.entries(USERS)
        .map(([user, group]) => `${tokens[user]},${user},${user},${group}\n`)
        .join(""),
    ),
    "authorization-mode": "RBAC",
    "allow-privileged": true,
    "enable-priority-and-fairness": false,
    "disable-admission-plugins": "ServiceAccount,TaintNodesByCondition,StorageObjectInUseProtection",
    "audit-policy-file": write("audit-policy.json", JSON.stringify(AUDIT_POLICY)),
    "audit-log-path": join(folder, "audit.log"),
    // Never rotated, so that it can be followed.
    "audit-log-maxsize": "100000",
    ...apiServerFlags,
  });

  let apiServer = testEnv.start(`${name}-apiserver`, testEnv.programs["kube-apiserver"], flags);
  const read = (file: string) =>
    eventually(
      () => apiServer.check() ?? readFileSync(join(folder, file), "utf8").match(/^[\s\S]+-----END [\w ]+-----\n$/)[0],
    );
  const key = await read("apiserver.key");
  const ca = await read("apiserver.crt");
  const connection = (user: User, at = server) =>
    fixedConnection({ server: at, tls: { ca }, authorization: `Bearer ${tokens[user]}` });
  const client = new KubeClient(connection("admin"), { fieldManager: "sandbox", deadlineMs: 60_000 });
  const transport = new Transport(connection("admin"), { deadlineMs: 60_000 });
  // Its built-in roles are the last thing that it makes.
  const lastRole = { apiVersion: "rbac.authorization.k8s.io/v1", kind: "RoleBinding", namespace: "kube-system" };
  const serving = () =>
    eventually(
      async () =>
        apiServer.check() ?? (await client.get({ ...lastRole, name: "system:controller:token-cleaner" })).metadata,
    );
  await serving();

  const kubeconfig = (user: User = "admin", at = server) => ({
    apiVersion: "v1",
    kind: "Config",
    "current-context": name,
    clusters: [{ name, cluster: { server: at, "certificate-authority-data": Buffer.from(ca).toString("base64") } }],
    users: [{ name, user: { token: tokens[user] } }],
    contexts: [{ name, context: { cluster: name, user: name } }],
  });
  const kubeconfigFile = (user: User = "admin") => join(folder, `${user}.kubeconfig`);
  function addUser(user: string, token: string, at = server) {
    tokens[user] = token;
    write(`${user}.kubeconfig`, JSON.stringify(kubeconfig(user, at)));
  }
  for (const [user, token] of Object.entries(tokens)) addUser(user, token);

  function startControllers() {
    const managerFlags = {
      kubeconfig: kubeconfigFile(),
      controllers: CONTROLLERS,
      "service-account-private-key-file": signingKey,
      "leader-elect": false,
      "secure-port": 0,
      "kube-api-qps": 200,
      "kube-api-burst": 400,
    };
    testEnv.start(`${name}-controllers`, testEnv.programs["kube-controller-manager"], asFlags(managerFlags));
  }
  if (controllers) startControllers();
  return {
    name,
    port,
    client,
    transport,
    /** Good for 127.0.0.1, so other servers of the sandbox borrow it. */
    certificate: { cert: ca, key },
    connection,
    kubeconfig,
    kubeconfigFile,
    addUser,
    tokens,
    startControllers,
    /** Every request of the user `tender`, and of the chart's accounts, so far. */
    audit: followJsonLines(join(folder, "audit.log")),
    async restart() {
      await apiServer.stop();
      apiServer = testEnv.start(`${name}-apiserver`, testEnv.programs["kube-apiserver"], flags);
      await serving();
    },
  };
}
