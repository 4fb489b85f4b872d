// Commands for a person to copy. They are made from names, and never from a cluster's words.

import { LABELS } from "../api/names.ts";
import { argsOf } from "../controllers/heal/release.ts";
import type { Examined } from "../controllers/heal/survey.ts";
import { shellLine } from "../util/strings.ts";
import type { Place } from "./views.ts";

/** How this process was started, which is how a pasted command must be. */
export interface Launch {
  /** The words that stand for `tender`. */
  tender: string[];
  /** From --kubeconfig. */
  kubeconfig?: string;
  /** From KUBECONFIG, which another terminal may lack. */
  kubeconfigPath?: string;
}

export function pasteable(command: string, { tender, kubeconfig, kubeconfigPath }: Launch): string {
  if (!command) return "";
  const line = command.replace(/^tender /, () => `${shellLine(tender)} `);
  if (kubeconfig) return `${line} ${shellLine(["--kubeconfig", kubeconfig])}`;
  return kubeconfigPath ? `KUBECONFIG=${shellLine([kubeconfigPath])} ${line}` : line;
}

export function tenderCommand({ hub, namespace }: Place, ...words: string[]): string {
  return shellLine(["tender", ...words, "-n", namespace, "--context", hub]);
}

export function clusterCommand(place: Place): string {
  return tenderCommand(place, "explain", "-l", `${LABELS.cluster}=${place.name}`);
}

/** The one that its advice names, if that is among those that Tender gives for this release. */
export function releaseCommand(place: Place, { evidence: { release, pods }, remediation }: Examined): string {
  // For a pod that fails, `explain` adds its log.
  if (pods && pods.state !== "current") return tenderCommand(place, "explain", place.name);
  const args = argsOf(release);
  const known = [" --force", " --reset", ""].map((flag) => `flux reconcile ${args}${flag}`);
  const named = [...known, `flux resume ${args}`, `flux suspend ${args}`, `kubectl edit ${args}`].find((command) =>
    remediation.advice.includes(`\`${command}\``),
  );
  return named ? `${named} --context ${shellLine([place.hub])}` : tenderCommand(place, "explain", place.name);
}
