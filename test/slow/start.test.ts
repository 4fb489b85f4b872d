import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, expect, it } from "vitest";
import { eventually, run, startDaemon, stdoutOf } from "../sandbox/processes.ts";
import { findPrograms } from "../sandbox/programs.ts";

const folder = mkdtempSync(join(tmpdir(), "tender-start-"));
afterAll(() => rmSync(folder, { recursive: true }));

const start = () =>
  startDaemon(process.execPath, ["--import", "tsx", "test/sandbox/start.ts"], join(folder, "log"), {
    ...process.env,
    TMPDIR: folder,
    SANDBOX_DEBUG: "",
  });
const processes = () =>
  execFileSync("ps", ["-A", "-ww", "-o", "args"], { encoding: "utf8" })
    .split("\n")
    .filter((line) => line.includes(folder));

it("`npm start` runs the example fleet, and Ctrl-C leaves nothing behind", async () => {
  findPrograms();
  const sandbox = start();
  const script = await eventually(() => sandbox.check() ?? /^ +\. (\S+)/m.exec(sandbox.log())[1]);
  expect(sandbox.log()).toMatch(
    /^Flux: .*Blueprint platform is Available \(3\/3\).*legacy\/cni: PodsStarting.*└─ legacy\/gitops.*Forced.*Passed: 5 releases/s,
  );
  const releases = await run("/bin/sh", ["-c", '. "$0"; helm list -A -q --kube-context harvey', script], {
    env: { ...process.env, HOME: folder },
  });
  expect(stdoutOf(releases).split("\n")).toEqual(["cert-manager", "cni", "flux-operator", "ingress", ""]);
  const status = await run("/bin/sh", ["-c", '. "$0"; tender status -n fleet', script], { env: { HOME: folder } });
  expect(stdoutOf(status)).toContain("Blueprint platform is Available");
  const overview = await fetch(`${/http:\S+/.exec(sandbox.log())[0]}api/overview`);
  expect(await overview.json()).toHaveProperty("hubs.0.name", "hub");
  expect(processes().length).toBeGreaterThan(8);

  expect(await sandbox.stop("SIGINT")).toBe(0);
  await eventually(() => expect(processes()).toEqual([]));
  expect(existsSync(dirname(script))).toBe(false);
});

it("leaves no process even when it is killed while starting", async () => {
  const sandbox = start();
  await eventually(() => expect(processes().join()).toContain("kube-apiserver"));
  await sandbox.stop("SIGKILL");
  await eventually(() => expect(processes()).toEqual([]));
});
