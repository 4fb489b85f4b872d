// Each kubeconfig is tried with kubectl first, so that the test says what kubectl does.
import { execFileSync } from "node:child_process";
import { chmodSync, readFileSync } from "node:fs";
import { createServer } from "node:https";
import { dirname, join } from "node:path";
import { Agent, request } from "undici";
import { afterAll, beforeAll, expect, it } from "vitest";
import { kinds } from "../../lib/api/kinds.ts";
import { clusterReconciler } from "../../lib/controllers/cluster/reconciler.ts";
import { listen } from "../sandbox/charts.ts";
import { eventually, stdoutOf } from "../sandbox/processes.ts";
import { byHand } from "../support/by-hand.ts";
import { useSharedSandbox } from "../support/use-sandbox.ts";

const sandbox = useSharedSandbox();
const stop = new AbortController();
const namespace = "kubeconfigs";
const RBAC = "rbac.authorization.k8s.io";
let fixture: Awaited<ReturnType<typeof byHand>>;

beforeAll(async () => {
  fixture = await byHand(sandbox, namespace);
  await fixture.cluster("seen", undefined);
});
afterAll(() => stop.abort());

function configWith({ user = undefined, cluster = {} }: { user?: object; cluster?: object }) {
  const config = sandbox.hub.kubeconfig();
  if (user) config.users[0].user = user;
  Object.assign(config.clusters[0].cluster, cluster);
  return config;
}

async function expectBothToWork(config: object) {
  const flags = ["--kubeconfig", sandbox.write("own/config", JSON.stringify(config)), "-n", namespace];
  expect(stdoutOf(await sandbox.kubectl(["get", "targetclusters", ...flags]))).toContain("seen");
  expect(stdoutOf(await sandbox.tender(["status", ...flags]))).toContain("seen");
}

it("a tokenFile, relative to the kubeconfig", async () => {
  sandbox.write("own/token", `${sandbox.hub.tokens.admin}\n`);
  await expectBothToWork(configWith({ user: { tokenFile: "token" } }));
});

it("impersonation with the rights of the second group", async () => {
  const roleRef = { apiGroup: RBAC, kind: "ClusterRole", name: "cluster-admin" };
  const subjects = [{ apiGroup: RBAC, kind: "Group", name: "readers" }];
  await fixture.apply({ apiVersion: `${RBAC}/v1`, kind: "RoleBinding" }, "readers", { roleRef, subjects });
  const as = (...groups: string[]) =>
    configWith({ user: { token: sandbox.hub.tokens.admin, as: "someone", "as-groups": groups } });
  await expectBothToWork(as("others", "readers"));
  const without = sandbox.write("own/without", JSON.stringify(as("others")));
  expect((await sandbox.tender(["status", "--kubeconfig", without, "-n", namespace])).stderr).toContain("forbidden");
});

it("an exec plugin that needs KUBERNETES_EXEC_INFO, and speaks on standard error", async () => {
  const script = `#!${process.execPath}
    const { apiVersion, spec } = JSON.parse(process.env.KUBERNETES_EXEC_INFO);
    console.error("Signing in to", spec.cluster.server);
    console.log(JSON.stringify({ apiVersion, kind: "ExecCredential", status: { token: process.env.TOKEN } }));`;
  chmodSync(sandbox.write("own/plugin.cjs", script), 0o755);
  const exec = {
    apiVersion: "client.authentication.k8s.io/v1",
    command: "./plugin.cjs",
    env: [{ name: "TOKEN", value: sandbox.hub.tokens.admin }],
    interactiveMode: "IfAvailable",
    provideClusterInfo: true,
  };
  await expectBothToWork(configWith({ user: { exec } }));
  const statusWith = (more: object) =>
    sandbox.tender([
      ...["status", "-n", namespace, "--kubeconfig"],
      sandbox.write("own/other", JSON.stringify(configWith({ user: { exec: { ...exec, ...more } } }))),
    ]);
  expect((await statusWith({})).stderr.match(/Signing in to https/g)).toHaveLength(1);
  expect((await statusWith({ command: "absent", installHint: "Get it first." })).stderr).toContain("Get it first.");
  expect((await statusWith({ interactiveMode: "Always" })).stderr).toContain("needs a terminal");
});

it("the plain HTTP of `kubectl proxy`", async () => {
  const { testEnv, hub } = sandbox;
  const flags = ["proxy", "--port", "0", "--address", "127.0.0.1", "--kubeconfig", hub.kubeconfigFile()];
  const proxy = testEnv.start("kubectl-proxy", testEnv.programs.kubectl, flags);
  const server = `http://${await eventually(() => /127\.0\.0\.1:\d+/.exec(proxy.log())[0])}`;
  await expectBothToWork(configWith({ user: {}, cluster: { server, "certificate-authority-data": undefined } }));
  await proxy.stop();
});

it("beside a context, a cluster and a user that are broken", async () => {
  const config = configWith({});
  config.contexts.push({ name: "empty", context: {} }, { name: "bare" });
  config.clusters.push({ name: "serverless", cluster: {} });
  config.users.push({ name: "lost", user: { tokenFile: "/nowhere", "client-key": "/nowhere" } });
  await expectBothToWork(config);
});

it("a bundle that holds only an intermediate authority, for a hub and for a target", async () => {
  const folder = dirname(sandbox.write("pki/README", ""));
  function issue(name: string, extension: string, by?: string) {
    const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", `${name}.key`];
    const signer = by ? ["-CA", `${by}.crt`, "-CAkey", `${by}.key`] : [];
    const args = ["req", "-x509", ...key, "-out", `${name}.crt`, "-subj", `/CN=${name}`, "-addext", extension];
    execFileSync(sandbox.testEnv.programs.openssl, [...args, ...signer], { cwd: folder, stdio: "pipe" });
    return { cert: readFileSync(join(folder, `${name}.crt`)), key: readFileSync(join(folder, `${name}.key`)) };
  }
  issue("root", "keyUsage=keyCertSign");
  const intermediate = issue("intermediate", "keyUsage=keyCertSign", "root");
  const dispatcher = new Agent({ connect: { ca: sandbox.hub.certificate.cert } });
  const front = createServer(issue("leaf", "subjectAltName=IP:127.0.0.1", "intermediate"), async (asked, answer) => {
    const headers = { authorization: asked.headers.authorization, accept: asked.headers.accept };
    const real = await request(`https://127.0.0.1:${sandbox.hub.port}${asked.url}`, { headers, dispatcher });
    real.body.pipe(answer.writeHead(real.statusCode, { "content-type": real.headers["content-type"] }));
  });
  const server = `https://127.0.0.1:${await listen(front, stop.signal)}`;
  const config = configWith({
    cluster: { server, "certificate-authority-data": intermediate.cert.toString("base64") },
  });
  await expectBothToWork(config);

  await fixture.apply(kinds.secret, "far", { stringData: { value: JSON.stringify(config) } });
  await fixture.apply(kinds.targetCluster, "far", { spec: { kubeConfig: { secretRef: { name: "far" } } } });
  await fixture.reconcile(clusterReconciler, "far");
  await fixture.untilCluster("far", { kubernetesVersion: expect.stringMatching(/^v1/) });
});
