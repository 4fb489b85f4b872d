import { afterAll, beforeAll } from "vitest";
import { install } from "../../lib/cli/commands/install.ts";
import { installFluxCrds } from "../sandbox/flux/index.ts";
import { type Sandbox, type SandboxOptions, startSandbox } from "../sandbox/sandbox.ts";

type Options = SandboxOptions & { crds?: boolean };

async function start({ crds = true, ...options }: Options) {
  const sandbox = await startSandbox({ flux: false, ...options });
  if (crds)
    await Promise.all([install(sandbox.hub.client), options.flux || installFluxCrds(sandbox.testEnv, sandbox.hub)]);
  return sandbox;
}

/** A sandbox for the tests of one file. By default an API server with the CRDs, and no controller at all. */
export function useSandbox(options: Options = {}): Sandbox {
  const sandbox = {} as Sandbox;
  beforeAll(async () => void Object.assign(sandbox, await start(options)));
  afterAll(() => sandbox.stop?.());
  return sandbox;
}

let shared: Promise<Sandbox>;

/**
 * The default sandbox, shared with the other files of this worker. It ends with the worker. A file that uses it must
 * keep to namespaces of its own, and start no Tender.
 */
export function useSharedSandbox(): Sandbox {
  const sandbox = {} as Sandbox;
  beforeAll(async () => {
    shared ??= start({});
    Object.assign(sandbox, await shared);
  });
  return sandbox;
}
