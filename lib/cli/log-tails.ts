// The last lines of crashing containers. They are for the terminal of `tender explain`, and go nowhere else.
import pLimit from "p-limit";
import { hasTellingLog } from "../controllers/heal/diagnose/advice.ts";
import { onTarget } from "../controllers/heal/evidence/gather.ts";
import { KubeClient } from "../kube/client.ts";
import type { Examination } from "./examine.ts";

const LINES = 8;
const MAX_LOGS = 40;
const PARALLEL_READS = 8;

/** By the release's "namespace/name". A log that cannot be read is left out. */
export async function logTails({ releases, evidenceSource }: Examination): Promise<Map<string, string[]>> {
  const crashing = releases.filter(({ root, evidence: { pods } }) => root && pods && hasTellingLog(pods));
  const tails = await pLimit(PARALLEL_READS).map(crashing.slice(0, MAX_LOGS), async ({ id, evidence }) => {
    const { namespace = "", name = "", container } = evidence.pods?.about ?? {};
    const read = (previous: boolean): Promise<string | undefined> =>
      onTarget(evidenceSource, evidence.release, async (target) =>
        target instanceof KubeClient ? target.log({ namespace, name }, { container, previous, tailLines: LINES }) : "",
      );
    const text = (await read(false)) || (await read(true)) || "";
    return [id, text.split("\n").filter(Boolean)] as const;
  });
  return new Map(tails);
}
