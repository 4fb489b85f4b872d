import { afterAll, beforeAll } from "vitest";
import { install } from "../../lib/cli/commands/install.ts";
import { installFluxCrds } from "../sandbox/flux/index.ts";
import { type Sandbox, type SandboxOptions, startSandbox } from "../sandbox/sandbox.ts";

/** A sandbox for the tests of one file. By default an API server with the CRDs, and no controller at all. */
export function useSandbox({ crds = true, ...options }: SandboxOptions & { crds?: boolean } = {}): Sandbox {
  const sandbox = {} as Sandbox;
  beforeAll(async () => {
    Object.assign(sandbox, await startSandbox({ flux: false, ...options }));
    if (crds)
      await Promise.all([install(sandbox.hub.client), options.flux || installFluxCrds(sandbox.testEnv, sandbox.hub)]);
  });
  afterAll(() => sandbox.stop?.());
  return sandbox;
}
