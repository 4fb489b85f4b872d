// A spinner for commands that take a while.
import ora from "ora";

/** Quick work shows nothing. */
const QUIET_MS = 700;

/** Shows that `work` is going on, on a terminal's standard error and nowhere else. */
export async function withProgress<T>(doing: string, work: (update: (text: string) => void) => Promise<T>): Promise<T> {
  const spinner = ora({ text: doing, color: false, discardStdin: false, isSilent: !process.stderr.isTTY });
  const timer = setTimeout(() => spinner.start(), QUIET_MS);
  try {
    return await work((text) => {
      spinner.text = text;
    });
  } finally {
    clearTimeout(timer);
    spinner.stop();
  }
}
