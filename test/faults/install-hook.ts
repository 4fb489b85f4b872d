// One release of each run fails its install in a hook. Flux's retry skips that hook, so Tender must run it.
import { gzipSync } from "node:zlib";
import { kinds } from "../../lib/api/kinds.ts";
import { refOf } from "../../lib/api/object.ts";

export const HOOKED = "a-db";
export const HOOK_JOB = "a-db-init";

export function failingOnce({ history }) {
  if (!history) return { error: `failed post-install: job ${HOOK_JOB} failed: BackoffLimitExceeded` };
  return { retries: history[0].status === "failed" };
}

/** What Helm stores for the failed install and for its retry. */
export async function storeHelmRecords(client, namespace: string) {
  const template = { spec: { restartPolicy: "Never", containers: [{ name: "main", image: "images.test/ok:1" }] } };
  const manifest = JSON.stringify({ ...kinds.job, metadata: { name: HOOK_JOB }, spec: { template } });
  const hooks = [{ name: HOOK_JOB, kind: "Job", manifest, events: ["post-install"], last_run: { phase: "Failed" } }];
  const release = gzipSync(JSON.stringify({ info: { description: "marker-of-a-failure" }, hooks })).toString("base64");
  for (const revision of [1, 2]) {
    const metadata = { namespace, name: `sh.helm.release.v1.${HOOKED}.v${revision}` };
    await client.apply({ ...kinds.secret, metadata, stringData: { release } }, "anything");
  }
}

/** Completes the hook's Job. Resolves with whether there was one to complete. */
export async function runHooks(client, namespace: string) {
  const job = await client.get({ ...kinds.job, namespace, name: HOOK_JOB });
  if (!job || job.status?.conditions) return false;
  const now = new Date().toISOString().replace(/\.\d+/, "");
  const conditions = ["SuccessCriteriaMet", "Complete"].map((type) => ({ type, status: "True" }));
  await client.mergePatch(
    refOf(job),
    { status: { conditions, succeeded: 1, startTime: now, completionTime: now } },
    "status",
  );
  return true;
}
