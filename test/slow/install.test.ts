// Tender as a user gets it: installed outside the checkout.
import { cpSync, mkdirSync } from "node:fs";
import { join, relative } from "node:path";
import { beforeAll, expect, it } from "vitest";
import { run, stdoutOf } from "../sandbox/processes.ts";
import { condaEnvironment, nodeOf, onPath, ROOT } from "../sandbox/programs.ts";
import { fixtureIn } from "../support/fixture.ts";
import { useSandbox } from "../support/use-sandbox.ts";

const sandbox = useSandbox({ flux: true, crds: false, tenants: { a: 1 } });
const programs = {};

beforeAll(async () => {
  const { folder } = sandbox.testEnv;
  const source = join(folder, "source");
  const PATH = onPath("git") ? process.env.PATH : `${process.env.PATH}:${condaEnvironment("git", ["git"])}`;
  // Every package is in npm's cache since `npm ci`.
  const env = {
    ...process.env,
    PATH,
    npm_config_prefer_offline: "true",
    npm_config_audit: "false",
    npm_config_update_notifier: "false",
  };
  const inFolder = async (cwd: string, file: string, ...args: string[]) =>
    stdoutOf(await run(file, args, { env, cwd }));

  const filter = (path: string) => !/^(\.git|\.cache|node_modules|dist)$/.test(relative(ROOT, path));
  cpSync(ROOT, source, { recursive: true, filter });
  await inFolder(source, "git", "init", "--quiet");
  await inFolder(source, "git", "add", ".");
  await inFolder(
    source,
    "git",
    "-c",
    "user.name=test",
    "-c",
    "user.email=test@example.org",
    "-c",
    "commit.gpgsign=false",
    "commit",
    "--quiet",
    "-m",
    "test",
  );
  const tarball = (await inFolder(ROOT, "npm", "pack", "--silent", "--pack-destination", folder)).trim();
  for (const [from, what] of Object.entries({ tarball: join(folder, tarball), git: `git+file://${source}` })) {
    const project = join(folder, from);
    mkdirSync(project);
    await inFolder(project, "npm", "install", "--prefix", project, what);
    programs[from] = join(project, "node_modules/.bin/tender");
  }
});

it.each([
  ["tarball", 20],
  ["tarball", 24],
  ["git", 20],
  ["git", 24],
])("from a %s, on Node %i, `tender run` brings a Blueprint's addons up in order", async (from, major) => {
  const [{ testEnv }, node, name] = [sandbox, nodeOf(major), `${from}-${major}`];
  stdoutOf(await run(node, [programs[from], "install"], testEnv));
  const tender = testEnv.start(name, node, [programs[from], "run"]);
  const fixture = await fixtureIn(sandbox, name);
  await fixture.blueprint([fixture.addon("cni"), fixture.addon("dns", { dependsOn: ["cni"] })]);
  await fixture.cluster("one", "a");
  await fixture.untilBlueprint("platform", "Available");
  expect(await fixture.revisions("a", "dns")).toEqual(["1 deployed"]);
  expect(await tender.stop("SIGTERM")).toBe(0);
  expect(tender.log()).toMatch(/^(\{"level":"info".*\n)+$/);
});
