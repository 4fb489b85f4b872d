// Commands for a person to copy. They are made from names, and never from a cluster's words.
import { LABELS } from "../api/names.ts";
import { argsOf } from "../controllers/heal/release.ts";
import type { Examined } from "../controllers/heal/survey.ts";
import type { Place } from "./views.ts";

function quoted(word: string): string {
  return /^[\w./:=@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

export function tenderCommand({ hub, namespace }: Place, ...words: string[]): string {
  return ["tender", ...words, "-n", namespace, "--context", hub].map(quoted).join(" ");
}

export function clusterCommand(place: Place): string {
  return tenderCommand(place, "explain", "-l", `${LABELS.cluster}=${place.name}`);
}

/** The one that its advice names, if that is among those that Tender gives for this release. */
export function releaseCommand(place: Place, { evidence: { release }, remediation }: Examined): string {
  const args = argsOf(release);
  const known = [" --force", " --reset", ""].map((flag) => `flux reconcile ${args}${flag}`);
  const named = [...known, `flux resume ${args}`, `flux suspend ${args}`, `kubectl edit ${args}`].find((command) =>
    remediation.advice.includes(`\`${command}\``),
  );
  return named ? `${named} --context ${quoted(place.hub)}` : tenderCommand(place, "explain", place.name);
}
