// Diagnoses a chart that Flux cannot fetch.
import { describe } from "../../../api/object.ts";
import { ERROR_PATTERNS } from "../../../flux/error-patterns.ts";
import type { Evidence, SourceEvidence } from "../evidence/evidence.ts";
import { code, editOf } from "./advice.ts";
import type { CauseName, Diagnosis } from "./causes.ts";

/** The chart, its version and its repository, as far as they are known and may be told. */
function chartReference({ release, source: chart, upstream }: Evidence): string {
  const [own, origin] = [chart, upstream].map((evidence) => (evidence?.quotable ? evidence : undefined));
  const { chart: name, version } = release.spec.chart?.spec ?? own ?? {};
  const place = origin?.url ?? own?.url ?? (upstream && describe(upstream));
  return [name ? `chart ${name}` : "its chart", version && `version ${version}`, place && `from ${place}`]
    .filter(Boolean)
    .join(" ");
}

export function sourceFailure(
  evidence: Evidence,
  failing: SourceEvidence | undefined,
  trouble: { reason: string; message: string },
): Diagnosis | undefined {
  const words = failing
    ? `${describe(failing)} says: ${failing.quotable ? trouble.message : trouble.reason}`
    : trouble.message;
  const summary = `Flux cannot fetch ${chartReference(evidence)}. ${words}`;
  const again = failing ? ` Then run \`flux reconcile ${sourceArgs(failing)}\`.` : "";
  const text = `${trouble.reason} ${trouble.message}`;
  const [, cause, advice] = sourceRules(evidence, failing).find(([pattern]) => pattern.test(text)) ?? [];
  if (cause) return { cause, summary, advice: `${advice}.${cause === "RateLimited" ? "" : again}` };
  return failing && { cause: "SourceFailing", summary, advice: `Check the URL and the network.${again}` };
}

/** In the order in which they are tried. */
function sourceRules(
  { release, source, upstream }: Evidence,
  failing: SourceEvidence | undefined,
): [RegExp, CauseName, string][] {
  const edit = failing && failing.kind !== "HelmChart" ? editSource(failing) : editOf(release);
  const origin = upstream ?? source;
  const editOrigin = origin ? editSource(origin) : edit;
  const credentials = origin?.hasCredentials
    ? "The source sends credentials: check them"
    : "The source sends no credentials: set its secretRef";
  return [
    [
      ERROR_PATTERNS.rateLimit,
      "RateLimited",
      `The registry has a rate limit, which more requests would only prolong. Use a mirror, credentials or a longer interval: ${editOrigin}`,
    ],
    [
      ERROR_PATTERNS.chartLayer,
      "ChartInvalid",
      `Flux took a layer that is not the chart. Set spec.layerSelector to {mediaType: application/vnd.cncf.helm.chart.content.v1.tar+gzip, operation: copy} with ${edit}`,
    ],
    [ERROR_PATTERNS.chartTooLarge, "ChartInvalid", `${SHRINK_CHART} ${edit}`],
    [
      ERROR_PATTERNS.registryRefuses,
      "RegistryRefuses",
      `${origin ? credentials : "Check the source's secretRef"}, and check the name, since registries refuse unknown ones alike: ${editOrigin}`,
    ],
    [ERROR_PATTERNS.chartNotFound, "ChartNotFound", `Publish the chart, or correct its name or version with ${edit}`],
    [
      ERROR_PATTERNS.chartInvalid,
      "ChartInvalid",
      `Correct the reference, the signature or the values file that it names: ${edit}`,
    ],
  ];
}

const SOURCE_NOUNS: Record<string, string> = {
  HelmChart: "chart",
  HelmRepository: "helm",
  OCIRepository: "oci",
  GitRepository: "git",
  Bucket: "bucket",
};

export function sourceArgs({ kind, namespace, name }: SourceEvidence): string {
  return `source ${SOURCE_NOUNS[kind] ?? kind} ${name} -n ${namespace}`;
}

function editSource({ kind, namespace, name }: SourceEvidence): string {
  return code("kubectl", "edit", kind.toLowerCase(), name, "-n", namespace);
}

export const SHRINK_CHART = "Keep large files out of the chart with .helmignore, and name the smaller version with";

/** For a Ready release. One exact version that has been fetched needs nothing more of its repository. */
export function sourceBehind(evidence: Evidence): Diagnosis | undefined {
  const { source, upstream } = evidence;
  const isPinned = /^v?\d+\.\d+\.\d+[\w.+-]*$/.test(source?.version ?? "");
  const failing = [source?.trouble || !isPinned ? upstream : undefined, source].find((each) => each?.trouble);
  const found = failing?.trouble && sourceFailure(evidence, failing, failing.trouble);
  if (!found) return undefined;
  return { ...found, cause: "SourceBehind", summary: `It is Ready, but gets no new version. ${found.summary}` };
}
