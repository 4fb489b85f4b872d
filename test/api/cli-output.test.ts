// What all commands have in common.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { COMMANDS, programFor } from "../../lib/cli/program.ts";
import { run, stdoutOf } from "../sandbox/processes.ts";
import { TENDER } from "../sandbox/sandbox.ts";
import { recordingFile } from "../support/recordings.ts";
import { useSandbox } from "../support/use-sandbox.ts";

const sandbox = useSandbox({ crds: false });

it.each(Object.entries(COMMANDS))("`%s --help` has examples, with flags that it takes", async (name, { examples }) => {
  const [command] = (await programFor(name)).commands;
  const known = [command, ...command.commands].flatMap(({ options }) =>
    options.flatMap(({ long, short }) => [long, short]),
  );
  expect(
    examples.flatMap((line) => line.match(/(?<= )--?[a-zA-Z-]+/g) ?? []).filter((flag) => !known.includes(flag)),
  ).toEqual([]);
  expect(stdoutOf(await sandbox.tender([name, "--help"]))).toContain(`Examples:\n  tender ${name}`);
});

it("a short flag means one thing in every command", async () => {
  const options = (await programFor()).commands
    .flatMap((each) => [each, ...each.commands])
    .flatMap((each) => each.options);
  const pairs = new Set(options.flatMap(({ short, long }) => (short ? `${short} ${long}` : [])));
  expect([...pairs].sort()).toEqual([
    "-A --all-namespaces",
    "-R --recursive",
    "-f --filename",
    "-l --selector",
    "-n --namespace",
    "-o --output",
    "-w --watch",
  ]);
});

it.each([
  ["no kubeconfig", ["status"], () => "/nowhere", "pass --kubeconfig"],
  ["no file", ["render", "-f", "frist.yaml"], () => "", "frist.yaml: no such file"],
  ["no CRDs", ["status"], () => sandbox.hub.kubeconfigFile(), "run `tender install`"],
  ["no Flux", ["explain"], () => sandbox.hub.kubeconfigFile(), "pass --context"],
  ["no Flux", ["ui", "--port", "0"], () => sandbox.hub.kubeconfigFile(), "pass --context"],
  ["no rights", ["install"], () => sandbox.hub.kubeconfigFile("guest"), "ask for that right"],
  [
    "an expired login",
    ["status"],
    () => sandbox.hub.addUser("old", "old") ?? sandbox.hub.kubeconfigFile("old"),
    "log in again",
  ],
  [
    "no answer",
    ["status"],
    () => sandbox.hub.addUser("far", "far", "https://127.0.0.1:9") ?? sandbox.hub.kubeconfigFile("far"),
    "check the network",
  ],
])("with %s, %j names the next step", async (_lack, args, kubeconfig, step) => {
  const { code, stderr } = await sandbox.tender(args, undefined, { KUBECONFIG: kubeconfig() });
  expect([code, stderr]).toEqual([2, expect.stringMatching(new RegExp(`^error: .*${step}.*\n$`))]);
});

it("colours a terminal, and neither a pipe nor under NO_COLOR", async () => {
  const asTerminal = join(sandbox.testEnv.folder, "terminal.cjs");
  writeFileSync(
    asTerminal,
    'process.stdout.isTTY = true; process.stdout.getColorDepth = require("tty").WriteStream.prototype.getColorDepth;',
  );
  const terminal = { TERM: "xterm-256color", NODE_OPTIONS: `--require ${asTerminal}` };
  const isColoured = async (env) =>
    stdoutOf(await sandbox.tender(["explain", "-f", recordingFile("field-immutable")], undefined, env)).includes(
      "\u001b[",
    );
  expect(
    await Promise.all([terminal, { ...terminal, NO_COLOR: "1" }, { TERM: "xterm-256color" }].map(isColoured)),
  ).toEqual([true, false, false]);
});

it.each([
  ["tender ro", "rollback"],
  ["tender hub a", "add"],
  ["tender status --all", "--all-namespaces"],
  ["tender status -o ''", "json yaml wide"],
  ["tender render -f ''", ""],
])("bash completes %s", async (line, words) => {
  const script = `tender() { "$0" "$TENDER" "$@"; }; eval "$(tender completion bash)"
    COMP_WORDS=(${line}); COMP_CWORD=$((\${#COMP_WORDS[@]} - 1)); _tender; echo "\${COMPREPLY[*]}"`;
  expect(
    stdoutOf(await run("bash", ["-c", script, process.execPath], { env: { ...sandbox.testEnv.env, TENDER } })).trim(),
  ).toBe(words);
});
