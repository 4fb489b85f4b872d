import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { type Browser, chromium, type Page } from "playwright-core";
import { request } from "undici";
import { afterAll, afterEach, beforeAll, expect, it } from "vitest";
import { kinds } from "../../lib/api/kinds.ts";
import { eventually, run, stdoutOf } from "../sandbox/processes.ts";
import { onPath } from "../sandbox/programs.ts";
import { reportAction } from "../support/fake-flux.ts";
import { fixtureIn, image } from "../support/fixture.ts";
import { plainReleases } from "../support/plain-releases.ts";
import { startProxy } from "../support/proxy.ts";
import { useSandbox } from "../support/use-sandbox.ts";

const sandbox = useSandbox({ flux: true, crds: false, tenants: { a: 1 } });
const MARKUP = `<img src=x onerror="document.title='run'"><b>bold</b>`;
const [DESKTOP, PHONE] = [
  { width: 1180, height: 720 },
  { width: 360, height: 740 },
];
const [answers, errors] = [[], []];
let browser: Browser;
let page: Page;
let address: string;
let tender: ReturnType<typeof sandbox.startTender>;
const RUN = ["run", "--sweep-interval", "5s"];

async function startUi(user: string, ...flags: string[]) {
  const ui = sandbox.startTender(["ui", "--port", "0", ...flags], { npm_command: "" }, user);
  return { ...ui, address: await eventually(() => ui.check() ?? /http:\S+/.exec(ui.log())[0]) };
}

const sees = (text: string | RegExp, selector = "main") =>
  page.locator(selector).filter({ hasText: text }).first().waitFor();
const follow = (name: string | RegExp) => page.getByRole("link", { name }).first().click();

/** With SCREENSHOTS set to a folder, each view is saved there. */
async function shoot(name: string) {
  if (!process.env.SCREENSHOTS) return;
  for (const [suffix, size] of Object.entries({ "-phone": PHONE, "": DESKTOP })) {
    await page.setViewportSize(size);
    await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}${suffix}.png`) });
  }
}

const names = () => page.locator("tbody th").allInnerTexts();
const expectNoAllClear = async () => expect(await page.innerText("main")).not.toContain("✓ Nothing");

beforeAll(async () => {
  const executablePath =
    process.env.CHROMIUM ?? ["chromium", "chromium-browser", "google-chrome"].map(onPath).find(Boolean);
  if (!executablePath) throw new Error("These tests need Chromium: put it on PATH, or name it in CHROMIUM.");
  browser = await chromium.launch({
    executablePath,
    args: ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
  page = await browser.newPage({
    viewport: DESKTOP,
    permissions: ["clipboard-read", "clipboard-write"],
  });
  page.setDefaultTimeout(Number(process.env.PATIENCE_MS ?? 180_000));
  page.on("pageerror", (error) => errors.push(error));
  page.on("response", (response) => answers.push(response.text().catch(() => "")));
  tender = sandbox.startTender(RUN);
  const journal = join(sandbox.testEnv.folder, ".local/state/tender/journal");
  mkdirSync(journal, { recursive: true });
  ({ address } = await startUi("admin"));
});
afterEach(async ({ task }) => {
  if (task.result.state === "fail") console.log(page.url(), await page.innerText("body"));
  expect(errors).toEqual([]);
});
afterAll(() => browser?.close());

it("on a plain Flux cluster, leads from the first view to a stalled release's pod, and clears with no reload", async () => {
  const fixture = await fixtureIn(sandbox, "legacy");
  const plain = await plainReleases(fixture);
  await plain.stallChain();
  await fixture.behave("hub", "cni", "absent");
  await page.goto(address);
  await page.evaluate("window.neverReloaded = true");
  await sees("PodsFailing 1 release, with 4 more waiting behind", "article");
  await page.getByRole("button", { name: "Copy" }).click();
  await sees("Copied", "button");
  const pasted = await run("/bin/sh", ["-c", await page.evaluate("navigator.clipboard.readText()")], { env: {} });
  expect(stdoutOf(pasted)).toContain("legacy/cni: PodsFailing");

  await page.getByRole("link", { name: "legacy/cni" }).focus();
  await page.keyboard.press("Enter");
  await sees(/pod legacy\/cni-.* cannot pull image/, ".lead");
  await sees("ImagePullBackOff", "g.pod");
  await sees(/legacy\/cni.*ROOT CAUSE/, "g.root");
  expect(page.url()).toBe(`${address}#/release/hub/legacy/cni`);
  await shoot("release");

  stdoutOf(await sandbox.tender(["install"]));
  await plain.policy();
  await fixture.behave("hub", "cni", "ok");
  await sees("Available", "h1");
  for (const row of [/HelmRevision 2: deployed/, /TenderForced/, /JournalPodsRecovered: Force/]) await sees(row, "tr");
  await shoot("release-healed");
  await follow("Needs a person");
  await sees("✓ Nothing");
  expect(await page.evaluate("window.neverReloaded")).toBe(true);
});

it("shows a halted rollout, its canary down to the pod, what is held, and a grid that filters by its URL", async () => {
  const fixture = await fixtureIn(sandbox, "fleet");
  const stages = [{ name: "canary", clusterSelector: { matchLabels: { ring: "canary" } } }];
  const give = (behaviour: string, version: string) => {
    const own = (name: string, more = {}) =>
      fixture.addon(name, {
        ...more,
        timeout: "20s",
        chart: { releaseName: `$(cluster.name)-${name}`, ...more.chart },
      });
    const values = { image: image(behaviour), password: "marker-value" };
    const addons = [
      own("cni", { values, chart: { version } }),
      own("dns", { dependsOn: ["cni"] }),
      own("ingress", { dependsOn: ["dns"], when: { matchLabels: { edge: "true" } } }),
    ];
    return fixture.blueprint(addons, { rollout: { stages } });
  };
  for (const [name, ring] of Object.entries({ harvey: "canary", irma: "main", katia: "main" }))
    await fixture.cluster(name, "a", { labels: { ring, edge: "true" } });
  await give("ok", "1.0.0");
  await fixture.untilBlueprint("platform", { phase: "Available", rollout: { state: "Finished" } });
  await give("crash", "1.1.0");
  await fixture.patch(kinds.targetCluster, "katia", { metadata: { labels: { edge: "false" } } });

  await page.goto(address);
  for (const card of ["RolloutHalted", "CrashLoopBackOff in cni", "ChangesHeld"]) await sees(card, "article");
  await sees("live", "header");
  await shoot("attention");
  await follow("fleet/platform");
  await sees(/canary.*Halted.*0 of 1 updated, 1 failed/, ".stages li");
  await sees("uninstall ingress on fleet/katia");
  await sees(/fleet\/harveyFailed.*keeps crashing/, "tr");
  await shoot("blueprint");
  await follow("fleet/harvey");
  await sees(/cni.*ROOT CAUSE/, "g.root");
  await sees("CrashLoopBackOff", "g.pod");
  await page.emulateMedia({ colorScheme: "dark" });
  await shoot("cluster-dark");
  await page.emulateMedia({ colorScheme: "light" });
  await follow("Blueprints");
  await sees(/platform.*Halted/, "tr");
  await shoot("blueprints");

  await follow(/^Fleet/);
  await sees("3 of 3 clusters");
  await page.getByText("Which versions run where").click();
  await sees("cni1.0.0 on 2 clusters1.1.0 on 1 cluster", "details");
  await shoot("fleet");
  await page.keyboard.press("/");
  await page.keyboard.type("1.1.0");
  await sees("1 of 3 clusters");
  expect(page.url()).toBe(`${address}#/fleet?text=1.1.0`);
  for (const [query, wanted] of Object.entries({
    "labels=ring%3Dmain": ["irma", "katia"],
    "phase=Unhealthy": ["harvey"],
    "cause=CrashLoopBackOff": ["harvey"],
    "text=dns+1.1.0": [],
    "text=cni+1.1.0": ["harvey"],
  })) {
    await page.goto(`${address}#/fleet?${query}`);
    await eventually(async () => expect(await names()).toEqual(wanted.map((name) => `fleet/${name}`)));
  }

  stdoutOf(await sandbox.tender(["rollback", "platform", "-n", "fleet"]));
  await page.goto(address);
  await sees(/RolledBack.*The spec is not what runs/, "article");
  await page.goto(`${address}#/blueprint/hub/fleet/platform`);
  await sees("The spec is not what runs");
  await shoot("pinned");
});

it("gives no all-clear while no Blueprint selects a cluster, an edit crashes, a rollout is blocked or Tender is stopped", async () => {
  const fixture = await fixtureIn(sandbox, "calm");
  await fixture.cluster("one", "a");
  await page.goto((await startUi("admin", "-n", "calm")).address);
  await sees("namespace calm", "header");
  await sees("NoBlueprint", "article");
  await expectNoAllClear();

  const give = (behaviour: string, more = {}) =>
    fixture.blueprint([fixture.addon("cni", { timeout: "1h", values: { image: image(behaviour) } })], more);
  await give("ok");
  await sees("✓ Nothing");
  await tender.stop("SIGTERM");
  await sees("Tender is not running", "[role=alert]");
  await expectNoAllClear();
  await shoot("stopped");
  tender = sandbox.startTender(RUN);
  await sees("✓ Nothing");

  await give("crash");
  await sees("CrashLoopBackOff in cni", "article");
  await expectNoAllClear();
  await give("ok");
  await sees("✓ Nothing");

  await fixture.cluster("gated", undefined, { labels: { ring: "canary" } });
  const stage = (ring: string, more = {}) => ({ name: ring, clusterSelector: { matchLabels: { ring } }, ...more });
  await give("slow", { rollout: { stages: [stage("canary"), stage("main", { approval: "Manual" })] } });
  await sees(/Blocked.*needs one cluster/, "article.Unhealthy");
  await follow("calm/platform");
  await sees(/main.*begins when promoted/, ".stages li");
});

/** A release that no controller takes up, so that the test writes its status. */
async function failedRelease(fixture, name: string, error: string, more = {}) {
  const spec = { interval: "1h", chartRef: { kind: "HelmChart", name: "app" }, ...more };
  const release = await fixture.apply(kinds.helmRelease, name, { spec }, { "sharding.fluxcd.io/key": "none" });
  await reportAction(sandbox.hub.client, release, { error, stalls: true });
}

it("keeps different causes apart, promises nothing of pods that it cannot read, and lists all of one cause", async () => {
  const [east, west] = [await fixtureIn(sandbox, "east"), await fixtureIn(sandbox, "west")];
  await failedRelease(east, "twin", "execution error at (app/a.yaml:1): no domain");
  await failedRelease(west, "twin", "execution error at (app/b.yaml:2): no issuer");
  await failedRelease(east, "unread", "context deadline exceeded");
  const kubeConfig = { secretRef: { name: "dead" } };
  for (let index = 10; index < 60; index++) await failedRelease(west, `far-${index}`, "Unauthorized", { kubeConfig });
  await page.goto(address);
  for (const card of ["no domain", "no issuer", /TimedOut.*cannot tell whether a retry/]) await sees(card, "article");

  await follow("and 38 more");
  await sees(/^50 of \d+ releases/, "output");
  const top = () => page.locator(".long").evaluate((element) => element.scrollTop);
  await page.locator(".long").evaluate((element) => element.scrollTo(0, 600));
  await sees("far-59", "tr");
  await follow("west/far-35");
  await sees("far-35", "h1");
  await page.goBack();
  await eventually(async () => expect(await top()).toBe(600));
});

it("fits a phone's screen, and draws every edge inside its graph", async () => {
  const fixture = await fixtureIn(sandbox, "graph");
  for (const [name, needs] of Object.entries({ a: "", b: "a", c: "ab", d: "abc", e: "ad" }))
    await failedRelease(fixture, name, "no", { dependsOn: [...needs].map((each) => ({ name: each })) });
  await page.goto(`${address}#/release/hub/graph/a`);
  await eventually(async () => expect(await page.locator("polyline").count()).toBe(8));
  const frame = await page.locator("svg").boundingBox();
  for (const edge of await page.locator("polyline").all()) {
    const { y, height } = await edge.boundingBox();
    expect([y >= frame.y, y + height <= frame.y + frame.height]).toEqual([true, true]);
  }
  await shoot("graph");
  await page.setViewportSize(PHONE);
  for (const tab of await page.locator("nav a").all()) {
    const { x, width } = await tab.boundingBox();
    expect(x + width).toBeLessThanOrEqual(PHONE.width);
  }
  await page.setViewportSize(DESKTOP);
});

it("keeps markup in an error message as text", async () => {
  const fixture = await fixtureIn(sandbox, "markup");
  await failedRelease(fixture, "odd", `execution error at ${MARKUP}`);
  for (const view of ["#/", "#/release/hub/markup/odd"]) {
    await page.goto(address + view);
    await sees(MARKUP);
    expect([await page.locator("main img").count(), await page.getByText("bold", { exact: true }).count()]).toEqual([
      0, 0,
    ]);
  }
  await page.goto(`${address}#/releases?text=markup`);
  await sees(/markup\/odd.*TemplateError/, "tr");
  await shoot("releases");
});

it("has sent no values and no credentials, answers no other host, and takes no write", async () => {
  const sent = (await Promise.all(answers)).join();
  expect(sent).toContain("CrashLoopBackOff");
  for (const secret of ["marker-value", ...Object.values(sandbox.tenants.a.tokens), sandbox.hub.tokens.admin])
    expect(sent.includes(secret)).toBe(false);
  for (const path of ["/api/overview", `/${"0".repeat(32)}/api/overview`])
    expect((await request(new URL(path, address))).statusCode).toBe(403);
  const statusOf = async (options) => (await request(`${address}api/overview`, options)).statusCode;
  expect(
    await Promise.all([{}, { headers: { host: "127.0.0.1.example.org" } }, { method: "POST" }].map(statusOf)),
  ).toEqual([200, 403, 405]);
});

it("says when its data is stale: a hub that does not answer, or its own server", async () => {
  const proxy = await startProxy(sandbox.hub.port, sandbox.testEnv.signal);
  sandbox.hub.addUser("far", sandbox.hub.tokens.admin, `https://127.0.0.1:${proxy.port}`);
  const ui = await startUi("far", "-n", "default");
  await page.goto(ui.address);
  await sees("✓ Nothing");
  proxy.down();
  await sees(/Stale data. hub: .* does not answer/, "[role=alert]");
  await expectNoAllClear();
  await shoot("stale");
  proxy.up();
  await sees("✓ Nothing");
  expect(await ui.stop("SIGINT")).toBe(0);
  await sees("tender ui does not answer", "[role=alert]");
  await expectNoAllClear();
});
