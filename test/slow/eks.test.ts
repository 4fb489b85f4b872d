// The hub asks a stand-in for EKS's authenticator, which checks each token as STS would.

import { createHash, createHmac } from "node:crypto";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer as createHttpServer, createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { afterAll, beforeAll, expect, it } from "vitest";
import { kinds } from "../../lib/api/kinds.ts";
import { archiveOf, listen } from "../sandbox/charts.ts";
import { eventually, stdoutOf } from "../sandbox/processes.ts";
import { type Aws, startAws } from "../support/aws/index.ts";
import { byHand } from "../support/by-hand.ts";
import { installChart } from "../support/chart.ts";
import { markFetched } from "../support/fake-flux.ts";
import { containing } from "../support/fixture.ts";
import { useSandbox } from "../support/use-sandbox.ts";

const CLUSTER = "prod";
const ARN = `arn:aws:eks:us-east-1:000000000000:cluster/${CLUSTER}`;
const PARAMETERS = "Action Version X-Amz-Algorithm X-Amz-Credential X-Amz-Date X-Amz-Expires X-Amz-SignedHeaders";

/** The access key that signed a token, by Signature Version 4 worked out afresh. */
function signerOf(token: string) {
  const { host, searchParams: query } = new URL(Buffer.from(token.replace("k8s-aws-v1.", ""), "base64url").toString());
  const signature = query.get("X-Amz-Signature");
  query.delete("X-Amz-Signature");
  query.sort();
  const [key, ...scope] = query.get("X-Amz-Credential").split("/");
  const hash = (text: string) => createHash("sha256").update(text).digest("hex");
  const request = ["GET", "/", query, `host:${host}\nx-k8s-aws-id:${CLUSTER}\n`, "host;x-k8s-aws-id", hash("")];
  const text = ["AWS4-HMAC-SHA256", query.get("X-Amz-Date"), scope.join("/"), hash(request.join("\n"))].join("\n");
  const expected = [...scope, text].reduce(
    (secret, part) => createHmac("sha256", secret).update(part).digest(),
    "AWS4sandbox",
  );
  const isSound = [...query.keys()].join(" ") === PARAMETERS && host === "sts.us-east-1.amazonaws.com";
  return isSound && expected.toString("hex") === signature ? key : undefined;
}

const stop = new AbortController();
const authenticator = createServer(async (request, response) => {
  const { apiVersion, kind, spec } = await json(request);
  const username = spec.token.startsWith("k8s-aws-v1.") ? signerOf(spec.token) : undefined;
  const status = { authenticated: !!username, user: { username, groups: ["tender:functions"] } };
  response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify({ apiVersion, kind, status }));
});
const folder = mkdtempSync(join(tmpdir(), "tender-eks-"));
writeFileSync(
  join(folder, "config"),
  JSON.stringify({
    clusters: [{ name: "x", cluster: { server: `http://127.0.0.1:${await listen(authenticator, stop.signal)}` } }],
    contexts: [{ name: "x", context: { cluster: "x" } }],
    "current-context": "x",
  }),
);
const sandbox = useSandbox({ apiServerFlags: { "authentication-token-webhook-config-file": join(folder, "config") } });
let aws: Aws;
let polling: Promise<unknown>;
const polls = new AbortController();

beforeAll(async () => {
  aws = await startAws(sandbox.testEnv);
  aws.eksClusters.set(CLUSTER, {
    endpoint: `https://127.0.0.1:${sandbox.hub.port}`,
    certificateAuthority: { data: btoa(sandbox.hub.certificate.cert) },
    tags: { "tender.dev/tenants": "other/stranger hub/owner" },
  });
  const watch = { queuePrefix: aws.env.TENDER_QUEUE_PREFIX, functionsToken: false };
  await installChart(sandbox, { mode: "watch", hub: "hub", watch });
  const elsewhere = `arn:aws:eks:us-east-1:999999999999:cluster/${CLUSTER}`;
  expect((await sandbox.tender(["hub", "add", "hub", "--eks", elsewhere], undefined, aws.env)).stderr).toContain(
    "use credentials of that cluster's account",
  );
  stdoutOf(await sandbox.tender(["hub", "add", "hub", "--eks", CLUSTER], undefined, aws.env));
  polling = (await aws.startFunctions()).map(polls.signal);
  sandbox.startTender(["watch", "--hub", "hub"], aws.watcherEnv, "chart:tender-watcher");
});
afterAll(async () => {
  polls.abort();
  await polling;
  stop.abort();
  rmSync(folder, { recursive: true });
});

async function clusterBy(namespace: string, data: object) {
  const [fixture, from] = [await byHand(sandbox, namespace), sandbox.hub.audit().length];
  await fixture.apply(kinds.configMap, "identity", { data });
  await fixture.cluster("one", undefined, { kubeConfig: { configMapRef: { name: "identity" } } });
  await fixture.blueprint([fixture.addon("dns", { chart: { repo: "https://charts.test" } })]);
  await fixture.untilAddon("one-dns", { reason: "ChartPending" });
  const [[chart], archive] = [await fixture.list(kinds.helmChart), await archiveOf({ name: "app" }, {})];
  const port = await listen(
    createHttpServer((_request, response) => response.end(archive)),
    stop.signal,
  );
  await markFetched(sandbox.hub.client, chart, {
    origin: `http://127.0.0.1:${port}`,
    folder: `/helmchart/${namespace}/${chart.metadata.name}`,
    sha256: createHash("sha256").update(archive).digest("hex"),
  });
  const { spec } = await eventually(async () => ({ spec: (await fixture.release("one-dns")).spec }));
  expect(spec.kubeConfig).toEqual({ configMapRef: { name: "identity" } });
  const podReads = () =>
    sandbox.hub
      .audit()
      .slice(from)
      .filter(({ objectRef, verb }) => objectRef?.resource === "deployments" && verb === "list");
  return { ...fixture, fluxWaits: !spec.install.disableWait, podReads };
}

it("reaches an EKS hub, and a target that names its tenant, by IAM tokens, at the address that EKS gives", async () => {
  const fixture = await clusterBy("owner", { provider: "aws", cluster: ARN, address: "https://127.0.0.1:9" });
  expect(fixture.fluxWaits).toBe(false);
  await eventually(() => expect(fixture.podReads().map(({ user }) => user.username)).toContain("ClusterRole"));
  expect(stdoutOf(await sandbox.tender(["hub", "list"], undefined, aws.env))).toMatch(/hub +EKS +https:/);
  expect(aws.refused()).toEqual([]);
});

it.each([
  ["stranger", { provider: "aws", cluster: ARN }, "does not hold hub/stranger"],
  ["absent", { provider: "aws", cluster: `${ARN}-2` }, "ResourceNotFoundException"],
  ["azure", { provider: "azure", cluster: "/subscriptions/x" }, "no identity of that provider"],
])("does not lend its identity to namespace %s, and leaves the waiting to Flux", async (namespace, data, why) => {
  const fixture = await clusterBy(namespace, data);
  expect([fixture.fluxWaits, fixture.podReads()]).toEqual([true, []]);
  await fixture.untilCondition(kinds.addon, "one-dns", "Unchecked", { status: "True" });
  await fixture.blueprint([fixture.manifest("raw", [{ ...kinds.configMap, metadata: { name: "x" } }])], {
    name: "more",
  });
  await fixture.untilAddon("one-raw", { phase: "Waiting", message: containing(why) });
});
