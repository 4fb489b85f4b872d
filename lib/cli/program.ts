// The table of commands.
import { Command } from "commander";
import manifest from "../../package.json" with { type: "json" };

interface Entry {
  load(): Promise<Command>;
  examples: string[];
}

/** Each is loaded only when it is wanted: the watcher should not pay for the code of all the others. */
export const COMMANDS: Record<string, Entry> = {
  install: {
    load: async () => (await import("./commands/install.ts")).installCommand(),
    examples: ["install", "install --export > tender-crds.yaml"],
  },
  uninstall: {
    load: async () => (await import("./commands/uninstall.ts")).uninstallCommand(),
    examples: ["uninstall --context old-hub"],
  },
  run: {
    load: async () => (await import("./commands/run.ts")).runCommand(),
    examples: ["run", "run --listen 127.0.0.1:9464 --sweep-interval 5m"],
  },
  watch: {
    load: async () => (await import("./commands/watch.ts")).watchCommand(),
    examples: ['watch --hub eu-1 --queue-prefix "$QUEUE_PREFIX"'],
  },
  status: {
    load: async () => (await import("./commands/status.ts")).statusCommand(),
    examples: [
      "status -A",
      "status -n fleet -l ring=canary -w",
      "status -A --versions",
      "status -A --context eu-1 --context us-1",
    ],
  },
  ui: {
    load: async () => (await import("./commands/ui.ts")).uiCommand(),
    examples: ["ui", "ui --context eu-1 --context us-1 --port 8080"],
  },
  explain: {
    load: async () => (await import("./commands/explain.ts")).explainCommand(),
    examples: ["explain -A", "explain cilium -n kube-system", "explain -f saved.yaml"],
  },
  snapshot: {
    load: async () => (await import("./commands/snapshot.ts")).snapshotCommand(),
    examples: ["snapshot -A > snapshot.yaml", "snapshot cilium -n kube-system"],
  },
  heal: {
    load: async () => (await import("./commands/heal.ts")).healCommand(),
    examples: ["heal -A --dry-run", "heal cilium -n kube-system"],
  },
  check: { load: async () => (await import("./commands/check.ts")).checkCommand(), examples: ["check -A --wait 10m"] },
  render: {
    load: async () => (await import("./commands/render.ts")).renderCommand(),
    examples: ["render -f fleet.yaml", "render -f fleet/ --layers"],
  },
  diff: {
    load: async () => (await import("./commands/diff.ts")).diffCommand(),
    examples: ["diff -f fleet.yaml", "diff -f fleet.yaml --charts -o markdown"],
  },
  approve: {
    load: async () => (await import("./commands/approve.ts")).approveCommand(),
    examples: ["approve platform -n fleet", "approve platform 3f2a9c41d07b -n fleet"],
  },
  promote: {
    load: async () => (await import("./commands/promote.ts")).promoteCommand(),
    examples: ["promote platform -n fleet", "promote platform platform-3f2a9c41d0 -n fleet"],
  },
  rollback: {
    load: async () => (await import("./commands/rollback.ts")).rollbackCommand(),
    examples: ["rollback platform -n fleet", "rollback platform -n fleet --undo"],
  },
  import: {
    load: async () => (await import("./commands/import.ts")).importCommand(),
    examples: ["import -A > platform.yaml", "import -R -f clusters/ --name platform"],
  },
  adopt: {
    load: async () => (await import("./commands/adopt.ts")).adoptCommand(),
    examples: ["adopt harvey -n fleet --dry-run"],
  },
  journal: {
    load: async () => (await import("./commands/journal.ts")).journalCommand(),
    examples: [
      "journal --cluster harvey --since 7d",
      'journal --journal "$JOURNAL" --hub eu-1 --release harvey-cilium',
    ],
  },
  replay: {
    load: async () => (await import("./commands/replay.ts")).replayCommand(),
    examples: ["replay --since 7d", "replay mybkvnu0-064824 --show"],
  },
  redrive: {
    load: async () => (await import("./commands/redrive.ts")).redriveCommand(),
    examples: ['redrive --queue-prefix "$QUEUE_PREFIX" --journal "$JOURNAL" --dry-run'],
  },
  hub: {
    load: async () => (await import("./commands/hub.ts")).hubCommand(),
    examples: [
      "hub add eu-1 --stage prod --context eu-1",
      "hub add us-1 --stage prod --eks us-1",
      "hub list --stage prod",
      "hub remove eu-1 --stage prod",
    ],
  },
  completion: {
    load: async () => (await import("./commands/completion.ts")).completionCommand(programFor),
    examples: ["completion bash >> ~/.bashrc", "completion fish > ~/.config/fish/completions/tender.fish"],
  },
};

/** With the one command that `wanted` names, or else with all. */
export async function programFor(wanted?: string): Promise<Command> {
  const program = new Command("tender")
    .description(manifest.description)
    .version(manifest.version)
    .exitOverride()
    .addHelpText("after", helpFor(["explain -A", "help status"]));
  const entries = Object.entries(COMMANDS);
  const named = entries.filter(([name]) => name === wanted);
  for (const [, { load, examples }] of named.length > 0 ? named : entries) {
    const command = await load();
    for (const each of [command, ...command.commands]) {
      const own = each === command ? examples : examples.filter((line) => line.split(" ")[1] === each.name());
      each.copyInheritedSettings(program).addHelpText("after", helpFor(own));
    }
    program.addCommand(command);
  }
  return program;
}

function helpFor(examples: readonly string[]): string {
  return `\nExamples:\n${examples.map((line) => `  tender ${line}`).join("\n")}`;
}
