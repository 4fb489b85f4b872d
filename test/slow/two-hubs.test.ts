import { expect, it } from "vitest";
import { eventually, stdoutOf } from "../sandbox/processes.ts";
import { startAws } from "../support/aws/index.ts";
import { installChart } from "../support/chart.ts";
import { fixtureIn } from "../support/fixture.ts";
import { startProxy } from "../support/proxy.ts";
import { useSandbox } from "../support/use-sandbox.ts";

const sandboxes = { eu: useSandbox({ flux: true, crds: false }), us: useSandbox({ flux: true, crds: false }) };

it("one deployment brings two hubs to Available, and one of them still when the other hangs", async () => {
  const { testEnv } = sandboxes.eu;
  const aws = await startAws(testEnv, { params: { logLevel: "warn" } });
  const functions = await aws.startFunctions();
  const stop = new AbortController();
  const [eu, us] = await Promise.all(
    Object.entries(sandboxes).map(async ([hub, sandbox]) => {
      await installChart(sandbox, { mode: "watch", hub, watch: { queuePrefix: aws.env.TENDER_QUEUE_PREFIX } });
      const proxy = await startProxy(sandbox.hub.port, testEnv.signal);
      const kubeconfig = sandbox.hub.kubeconfig("chart:tender-functions", `https://127.0.0.1:${proxy.port}`);
      stdoutOf(await sandbox.tender(["hub", "add", hub, "-f", "-"], JSON.stringify(kubeconfig), aws.env));
      sandbox.startTender(["watch", "--hub", hub], aws.watcherEnv, "chart:tender-watcher");
      const fixture = await fixtureIn(sandbox, "tender-system");
      await fixture.cluster("self", undefined, { local: true });
      const give = (...names: string[]) => fixture.blueprint(names.map((name) => fixture.addon(name)));
      await give("cni");
      return { ...fixture, proxy, give };
    }),
  );
  const polling = functions.map(stop.signal);
  for (const hub of [eu, us]) await hub.untilBlueprint("platform", "Available");

  us.proxy.hang();
  for (const hub of [us, eu]) await hub.give("cni", "dns");
  await functions.sweep.invoke({});
  await eu.untilAddon("self-dns", "Available");
  await eventually(() => expect(functions.logs()).toMatch(/"hub":"us".*could not sweep a hub/));
  expect(await us.release("self-dns")).toBeUndefined();

  us.proxy.up();
  await us.untilAddon("self-dns", "Available");
  stop.abort();
  await polling;
  expect(new Set(aws.calls.map(({ role }) => role))).toEqual(
    new Set(["sandbox", "WatcherPolicy", ...aws.template.ofType("IAM::Role").map(({ id }) => id)]),
  );
  expect(aws.refused()).toEqual([]);
});
