// The packaged zips, each in a process of the runtime's Node, with the template's environment and role.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { unzipSync } from "fflate";
import { request } from "undici";
import type { TestEnv } from "../../sandbox/control-plane.ts";
import { eventually, freePort } from "../../sandbox/processes.ts";
import { nodeOf, ROOT } from "../../sandbox/programs.ts";

/** Lambda sizes the heap by the function's memory, with a tenth for young objects. Node would go by the machine's. */
const heapFlags = (megabytes: number) => [
  `--max-semi-space-size=${Math.floor(megabytes / 20)}`,
  `--max-old-space-size=${Math.floor(megabytes * 0.9)}`,
];

export async function startFunction(testEnv: TestEnv, resource, awsEnv: NodeJS.ProcessEnv) {
  const { id, Code, Handler, Runtime, Role, Timeout, MemorySize, Environment } = resource;
  const [name, port] = [basename(Code.S3Key, ".zip"), await freePort()];
  const folder = join(testEnv.folder, `function-${name}-${port}`);
  mkdirSync(folder);
  for (const [file, content] of Object.entries(unzipSync(readFileSync(join(ROOT, `dist/functions/${name}.zip`)))))
    writeFileSync(join(folder, file), content);
  const [module, exported] = Handler.split(".");
  const daemon = testEnv.start(
    basename(folder),
    nodeOf(Number(/\d+/.exec(Runtime)[0])),
    [...heapFlags(MemorySize), join(import.meta.dirname, "runtime.mjs"), join(folder, module), exported, String(port)],
    { ...awsEnv, ...Environment.Variables, AWS_ACCESS_KEY_ID: Role },
  );
  const invocations: { ms: number; records: number }[] = [];

  /** `remainingMs` is what the context answers, in turn, when it is asked how much time is left. */
  async function invoke(event: object, remainingMs = [Timeout * 1000]) {
    const began = performance.now();
    const { body } = await request(`http://127.0.0.1:${port}`, {
      method: "POST",
      body: JSON.stringify({ event, remainingMs }),
    });
    const result = await body.json();
    invocations.push({ ms: performance.now() - began, records: event.Records?.length ?? 0 });
    if (result.errorMessage) throw new Error(`${name} failed: ${result.errorMessage}`);
    return result;
  }
  await eventually(() => daemon.check() ?? invoke({ Records: [] }));
  invocations.length = 0;
  return { id, name, role: Role, daemon, invoke, invocations };
}
