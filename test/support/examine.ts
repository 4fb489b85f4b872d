import { evidenceFromFiles } from "../../lib/controllers/heal/evidence/from-files.ts";
import { survey } from "../../lib/controllers/heal/survey.ts";

/** What `tender explain -f` finds in these objects. */
export async function examine(objects, now: number) {
  const releases = objects.filter(({ kind }) => kind === "HelmRelease");
  return (await survey(evidenceFromFiles(objects), releases, releases, now)).releases;
}
