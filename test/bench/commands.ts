// Each command that reads a hub, as a whole process, and the page's first view.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { kinds } from "../../lib/api/kinds.ts";
import { eventually } from "../sandbox/processes.ts";
import { timed } from "./figures.ts";
import type { Fleet } from "./fleet.ts";

export async function timeCommands(fleet: Fleet): Promise<Record<string, number>> {
  const { sandbox } = fleet;
  const { spec } = await fleet.get(kinds.blueprint, "platform");
  spec.addons[0].chart.version = "1.1.0";
  const file = join(sandbox.testEnv.folder, "edited.json");
  writeFileSync(file, JSON.stringify({ ...kinds.blueprint, metadata: { namespace: "fleet", name: "platform" }, spec }));
  const commands = {
    status: ["status"],
    explain: ["explain"],
    "explain NAME": ["explain", "c0-addon-0"],
    check: ["check"],
    diff: ["diff", "-f", file],
    "adopt --dry-run": ["adopt", "c0", "--dry-run"],
  };
  const times = {};
  for (const [title, args] of Object.entries(commands))
    times[`tender ${title}`] = await timed(async () => {
      const { code, stderr } = await sandbox.tender([...args, "-n", "fleet"]);
      // A difference or a finding is an answer too.
      if (code > 1) throw new Error(`tender ${title}: ${stderr}`);
    });
  return { ...times, "tender ui, until the first view's data": await timeFirstView(fleet) };
}

async function timeFirstView({ sandbox }: Fleet) {
  let ui: ReturnType<typeof sandbox.startTender>;
  const ms = await timed(async () => {
    ui = sandbox.startTender(["ui", "--port", "0"], {}, "admin");
    const link = new URL(await eventually(() => ui.check() ?? ui.log().match(/http:\/\/\S+/)[0]));
    await firstViewAt(link);
  });
  await ui.stop();
  return ms;
}

async function firstViewAt(link: URL) {
  await eventually(async () => {
    const { hubs } = await (await fetch(new URL("api/overview", link))).json();
    if (hubs.some(({ isLoading }) => isLoading)) throw new Error("it is still loading");
  });
}
