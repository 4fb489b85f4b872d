// `tender completion`.
import { Argument, Command } from "commander";

/** Each asks `tender completion --for` what may follow the words so far, and offers files where that is nothing. */
const SCRIPTS: Record<string, string> = {
  bash: `_tender() {
  local IFS=$'\\n'
  COMPREPLY=($(tender completion --for -- "\${COMP_WORDS[@]:1:COMP_CWORD}"))
}
complete -o default -F _tender tender`,
  zsh: `_tender() {
  local found=(\${(f)"$(tender completion --for -- "\${(@)words[2,CURRENT]}")"})
  if (( $#found )); then compadd -a found; else _files; fi
}
compdef _tender tender`,
  fish: `complete -c tender -a '(tender completion --for -- (commandline -opc)[2..] (commandline -ct | string collect --allow-empty))'`,
};

export function completionCommand(programFor: (command?: string) => Promise<Command>): Command {
  return new Command("completion")
    .description("print a script that completes commands and flags in a shell")
    .addArgument(new Argument("<shell...>", Object.keys(SCRIPTS).join(", ")))
    .option("--for", "what the scripts call: print what the last of these words may become")
    .action(async (words: string[], flags: { for?: boolean }) => {
      if (flags.for)
        return void process.stdout.write(
          candidates(await programFor(words[0]), words)
            .map((each) => `${each}\n`)
            .join(""),
        );
      const script = Object.entries(SCRIPTS).find(([shell]) => shell === words.join())?.[1];
      if (!script) throw new Error(`name one shell: ${Object.keys(SCRIPTS).join(", ")}`);
      console.log(script);
    });
}

function candidates(program: Command, words: readonly string[]): string[] {
  const [before, typed = ""] = [words.slice(0, -1), words.at(-1)];
  const command = before.reduce(
    (parent, word) => parent.commands.find((each) => each.name() === word) ?? parent,
    program,
  );
  const awaiting = command.options.find(
    ({ long, short, required }) => required && [long, short].includes(before.at(-1) ?? ""),
  );
  const names = typed.startsWith("-")
    ? command.options.flatMap(({ long }) => long ?? [])
    : command.commands.map((each) => each.name());
  return (awaiting ? (awaiting.argChoices ?? []) : names).filter((name) => name.startsWith(typed));
}
