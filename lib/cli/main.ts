// The entry point of the command line.
import { CommanderError } from "commander";
import { oneLine } from "../util/strings.ts";
import { EXIT_ERROR, withNextStep } from "./errors.ts";
import { programFor } from "./program.ts";

// The SDK is bundled, so its warning about the Node versions of its future releases does not apply.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= "true";

// A reader that has had enough, such as `head`, is no error.
process.stdout.on("error", (error: NodeJS.ErrnoException) => process.exit(error.code === "EPIPE" ? 0 : EXIT_ERROR));

programFor(process.argv[2])
  .then((program) => program.parseAsync())
  .catch((error: unknown) => {
    process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? 0 : EXIT_ERROR;
    if (error instanceof CommanderError) return;
    for (const each of error instanceof AggregateError ? error.errors : [error])
      console.error(`error: ${oneLine(withNextStep(each))}`);
  });
