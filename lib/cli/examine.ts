// What `explain` and `check` both look at.

import { type Command, InvalidArgumentError } from "commander";
import type { Addon } from "../api/addon.ts";
import type { Blueprint } from "../api/blueprint.ts";
import { kinds } from "../api/kinds.ts";
import { labelledBlueprint, SYSTEM_NAMESPACE } from "../api/names.ts";
import type { Kind, KubeObject } from "../api/object.ts";
import { fullName } from "../api/object.ts";
import { matches, parseSelectorQuery } from "../api/selector.ts";
import type { TargetCluster } from "../api/target-cluster.ts";
import { evidenceFromFiles } from "../controllers/heal/evidence/from-files.ts";
import { evidenceFromHub } from "../controllers/heal/evidence/from-hub.ts";
import type { EvidenceSource } from "../controllers/heal/evidence/gather.ts";
import { agreeingWith, type Survey, survey } from "../controllers/heal/survey.ts";
import type { Clients } from "../engine/contract/reconciler.ts";
import { isUnseen } from "../flux/release-state.ts";
import type { HelmRelease } from "../flux/types.ts";
import { listedReader } from "../kube/listed-reader.ts";
import { orUnknown } from "../kube/reader.ts";
import { clientsOf } from "./clients.ts";
import {
  type ClusterFlags,
  namespaceOf,
  openHub,
  outputOption,
  requireFlux,
  type ScopeFlags,
  withClusterFlags,
  withScopeFlags,
} from "./flags.ts";
import { withFileFlags } from "./input/files.ts";
import { readSaved } from "./input/saved-objects.ts";
import { withListedTargets } from "./listed-targets.ts";

export interface ExamineFlags extends ClusterFlags, ScopeFlags {
  filename?: string[];
  recursive?: boolean;
  now?: number;
  output?: string;
  /** Lists from the API server's cache are several times faster, but may not show an edit that was just made. */
  isExact?: boolean;
}

export interface Examination extends Survey {
  evidenceSource: EvidenceSource;
  isLive: boolean;
  /** In words, for a message that nothing was found. */
  scope: string;
  addons: Addon[];
  owners: (Blueprint | TargetCluster)[];
  halted: Blueprint[];
}

export function withExamineFlags(command: Command): Command {
  const saved = "a snapshot or the output of `kubectl get -o yaml`, instead of a cluster";
  return withFileFlags(withScopeFlags(withClusterFlags(command), "releases"), saved)
    .argument("[name]", "one HelmRelease")
    .option(
      "--now <time>",
      "the present, as 2026-01-31T12:00:00Z (default with -f: the newest time in the file)",
      parseTime,
    )
    .addOption(outputOption());
}

function parseTime(text: string): number {
  if (!/^\d{4}-\d\d-\d\dT.*(Z|[-+]\d\d:\d\d)$/.test(text) || Number.isNaN(Date.parse(text))) {
    throw new InvalidArgumentError("It must be a time with its zone, such as 2026-01-31T12:00:00Z.");
  }
  return Date.parse(text);
}

/** Returns a function that takes one look. `through` stands between it and a live hub. */
export async function examiner(
  name: string | undefined,
  flags: ExamineFlags,
  through = (source: EvidenceSource): EvidenceSource => source,
): Promise<() => Promise<Examination>> {
  if (flags.filename) {
    const { objects, newest } = await readSaved({ ...flags, filename: flags.filename });
    const place = {
      evidenceSource: evidenceFromFiles(objects),
      namespace: flags.allNamespaces ? undefined : flags.namespace,
      now: flags.now ?? newest,
      isLive: false,
    };
    // Only an API server knows every kind's schema, so what was edited by hand can have any shape.
    const damaged = (error: Error): Error =>
      error instanceof TypeError
        ? new Error(
            `${flags.filename?.join(", ")}: a workload or source is not as kubectl prints it (${error.message})`,
          )
        : error;
    return () => examine(place, name, flags).catch((error) => Promise.reject(damaged(error)));
  }
  const hub = openHub(flags);
  await requireFlux(hub);
  const clients = clientsOf(hub);
  return () =>
    examine(
      {
        evidenceSource: through(
          evidenceFromHub(name ? clients : withListedSources(withListedTargets(clients), flags), { quotesAll: true }),
        ),
        namespace: namespaceOf(flags, hub),
        now: flags.now ?? Date.now(),
        isLive: true,
      },
      name,
      flags,
    );
}

/** For many releases, one list of each kind of source in a namespace costs less than a read of each source. */
function withListedSources(clients: Clients, { isExact }: ExamineFlags): Clients {
  const listed = [kinds.helmChart, kinds.helmRepository, kinds.ociRepository, kinds.targetCluster];
  return { ...clients, hub: listedReader(clients.hub, listed, { cached: !isExact }) };
}

async function examine(
  place: { evidenceSource: EvidenceSource; namespace?: string; now: number; isLive: boolean },
  name: string | undefined,
  flags: ExamineFlags,
): Promise<Examination> {
  const { evidenceSource, namespace, now, isLive } = place;
  const cached = !flags.isExact;
  const selector = parseSelectorQuery(flags.selector ?? "");
  const isAsked = ({ metadata }: KubeObject): boolean =>
    (!name || metadata.name === name) && matches(selector, metadata.labels);
  const optional = async <T extends KubeObject>(kind: Kind, within = namespace): Promise<T[]> =>
    (await orUnknown(() => evidenceSource.hub.list<T>(kind, { namespace: within, cached }))) ?? [];

  const [inScope, addons, blueprints, systemBlueprints, clusters] = await Promise.all([
    // Live, a list that is refused is an error. In a file it is only empty.
    isLive
      ? evidenceSource.hub.list<HelmRelease>(kinds.helmRelease, { namespace, cached })
      : optional<HelmRelease>(kinds.helmRelease),
    optional<Addon>(kinds.addon),
    optional<Blueprint>(kinds.blueprint),
    namespace && namespace !== SYSTEM_NAMESPACE ? optional<Blueprint>(kinds.blueprint, SYSTEM_NAMESPACE) : [],
    optional<TargetCluster>(kinds.targetCluster),
  ]);
  const asked = inScope.filter(isAsked);
  const everywhere = namespace && asked.some(isUnseen) ? await optional<HelmRelease>(kinds.helmRelease, "") : [];
  const found = await survey(evidenceSource, asked, everywhere.length > 0 ? everywhere : inScope, now);
  const scope = `${isLive ? "" : "the file, "}${namespace ? `namespace ${namespace}` : "any namespace"}`;
  const addonsByName = new Map(addons.map((addon) => [fullName(addon.metadata), addon]));
  const unwell = addons.filter((addon) => isAsked(addon) && addon.status?.phase !== "Available");
  const givers = new Set(unwell.flatMap(({ metadata }) => labelledBlueprint(metadata) ?? []).map(fullName));
  const givesUnwell = ({ metadata }: Blueprint): boolean => givers.has(fullName(metadata));
  const concerned = [...(name ? blueprints.filter(givesUnwell) : blueprints), ...systemBlueprints.filter(givesUnwell)];
  return {
    ...found,
    releases: found.releases.map((each) => agreeingWith(addonsByName.get(each.id), each)),
    evidenceSource,
    isLive,
    scope,
    addons: addons.filter(isAsked),
    halted: concerned.filter(({ status }) => status?.rollout?.state === "Halted"),
    owners: name || flags.selector ? [] : [...blueprints, ...clusters],
  };
}
