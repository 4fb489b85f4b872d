// The healing story under `tender run`, and what its journal and its webhook then hold.
import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { beforeAll, expect, it } from "vitest";
import { kinds } from "../../lib/api/kinds.ts";
import { eventually, run, stdoutOf } from "../sandbox/processes.ts";
import { TENDER } from "../sandbox/sandbox.ts";
import { containing, fixtureIn, image } from "../support/fixture.ts";
import { plainReleases } from "../support/plain-releases.ts";
import { useSandbox } from "../support/use-sandbox.ts";
import { startWebhook } from "../support/webhook.ts";

const sandbox = useSandbox({ flux: true });
const offline = (...args: string[]) => sandbox.tender(args, undefined, { KUBECONFIG: "/dev/null" });
const forceRecord = async () =>
  JSON.parse(stdoutOf(await offline("journal", "--release", "cni", "-o", "json"))).records.find(
    ({ verdict }) => verdict === "PodsRecovered: Force",
  );

beforeAll(async () => {
  const tender = sandbox.startTender(["run"]);
  const fixture = await fixtureIn(sandbox, "story");
  const plain = await plainReleases(fixture);
  await plain.policy();
  await plain.stallChain();
  await fixture.behave("hub", "cni", "ok");
  await plain.expectHealedByOneForce();
  await eventually(async () => expect(await plain.reasons("cni")).toEqual(["Forced", "Recovered"]));
  await tender.stop("SIGTERM");
});

it("`journal` tells the story of one release, in order", async () => {
  const timeline = stdoutOf(await offline("journal", "--release", "cni", "--since", "1h"));
  expect(timeline).toMatch(
    /PodsRecovered: Force\n.*\n +patch HelmRelease story\/cni: Forced\n[\s\S]*story\/cni: Recovered\n$/,
  );
  expect(timeline).not.toContain("story/dns");
  for (const filter of [
    ["--hub", "other"],
    ["-n", "other"],
    ["--until", "1h"],
  ])
    expect((await offline("journal", ...filter)).stdout).toBe("");
});

it("the story replays with no difference and no cluster, and a changed rule shows, with exit 1", async () => {
  expect(await offline("replay")).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^Replayed \d+ records: no difference/),
  });
  const changed = join(sandbox.testEnv.folder, "changed");
  cpSync(dirname(TENDER), changed, { recursive: true });
  for (const file of readdirSync(changed)
    .filter((name) => name.endsWith(".mjs"))
    .map((name) => join(changed, name)))
    writeFileSync(
      file,
      readFileSync(file, "utf8").replace(/PodsRecovered:[\w$]+,/, 'PodsRecovered:{response:"Person"},'),
    );
  const { code, stdout } = await run(process.execPath, [join(changed, basename(TENDER)), "replay"], sandbox.testEnv);
  expect(code).toBe(1);
  expect(stdout).toContain(`${(await forceRecord()).id} hub HelmRelease story/cni`);
  expect(stdout).toContain('prescription › action: "Force" → "Person"');
});

it("one record can be shown, and saved as a fixture that replays by itself", async () => {
  const [{ id }, file] = [await forceRecord(), join(sandbox.testEnv.folder, "fixture.json")];
  expect(stdoutOf(await offline("replay", id, "--show", "--save", file))).toMatch(/^snapshot:[\s\S]*^decision:/m);
  expect(stdoutOf(await offline("replay", "-f", file, "--journal", "/nowhere"))).toBe(
    "Replayed 1 record: no difference.\n",
  );
  expect(await offline("replay", id, "--save", file)).toMatchObject({ code: 2, stderr: containing("already exists") });
  expect(await offline("replay", "0-000000")).toMatchObject({ code: 2, stderr: containing("no record") });
});

it("the webhook hears once of a halt and of a person, through an outage and a restart, and once that they cleared", async () => {
  const webhook = await startWebhook(sandbox.testEnv.signal);
  const start = () =>
    sandbox.startTender(["run", "--sweep-interval", "1s", "--webhook-format", "json", "--log-level", "debug"], {
      TENDER_WEBHOOK_URL: webhook.url,
    });
  const heard = (list: string) =>
    webhook.bodies
      .flatMap((body) => body[list])
      .map(({ need, about }) => `${need} ${about}`)
      .sort();
  let tender = start();
  const fixture = await fixtureIn(sandbox, "tender-system");
  const give = (behaviour: string) =>
    fixture.blueprint([
      fixture.addon("cni", { timeout: behaviour === "ok" ? "1h" : "3s", values: { image: image(behaviour) } }),
    ]);
  await fixture.cluster("self", undefined, { local: true });
  await give("ok");
  await fixture.untilBlueprint("platform", { phase: "Available", rollout: { state: "Finished" } });

  webhook.status = 500;
  await give("crash");
  await eventually(() => expect(webhook.refused).toBeGreaterThan(0));
  webhook.status = 200;
  const matters = ["Person TargetCluster tender-system/self", "RolloutHalted Blueprint tender-system/platform"];
  await eventually(() => expect(heard("firing")).toEqual(matters));
  expect(tender.log()).not.toContain("marker-webhook");
  await tender.stop("SIGTERM");
  tender = start();
  await eventually(() => expect(tender.log().match(/Blueprint.*"why":"sweep"/g).length).toBeGreaterThan(4));

  await give("ok");
  await eventually(() => expect(heard("resolved")).toEqual(matters));
  expect(heard("firing")).toEqual(matters);
  await eventually(async () =>
    expect((await fixture.get(kinds.configMap, "tender-alerts")).data.alerts).toBe('{"v":1,"open":[]}'),
  );
});
