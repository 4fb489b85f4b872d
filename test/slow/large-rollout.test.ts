import { it } from "vitest";
import { fixtureIn } from "../support/fixture.ts";
import { inOneProcess } from "../support/runtimes.ts";
import { expectCanaryAloneToBreak } from "../support/staged-fleet.ts";
import { useSandbox } from "../support/use-sandbox.ts";

const sandbox = useSandbox({ flux: true, tenants: { a: 1 } });

async function withTender(on, test: () => Promise<unknown>) {
  const stop = await (await inOneProcess(on)).start({});
  await test().finally(stop);
}

it("of 20 clusters, a version that crashes reaches only the canary, and a revert writes to no other", () =>
  withTender(sandbox, async () => expectCanaryAloneToBreak(await fixtureIn(sandbox, "twenty"), 20)));
