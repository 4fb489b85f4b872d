// The promises, checked against the API server's audit log of one run: every write, by anyone, with its result.

import { isDeepStrictEqual } from "node:util";
import { THEIRS } from "./fleet.ts";
import { HOOK_JOB, HOOKED } from "./install-hook.ts";

export const isTenders = ({ user }) => user.username === "faults-tender";

/** Runs share the ConfigMap of heal slots. A write to it keeps the claims of others, and adds its own last. */
export const isOfRun = ({ objectRef, requestObject }, namespace: string) =>
  objectRef.namespace === namespace ||
  (objectRef.name === "tender-heal-slots" &&
    JSON.parse(requestObject?.data?.claims ?? "[]").at(-1)?.namespace === namespace);

/** Returns each promise that was broken, with the write that broke it. */
export function brokenPromises(entries, namespace: string): string[] {
  const latest = new Map<string, object>();
  const memory = {
    latest,
    consents: new Set<string>(),
    held: new Map<string, string[]>(),
    tokens: new Map<string, string>(),
    reached: new Map<string, string>(),
    left: new Set<string>(),
  };
  const broken: string[] = [];
  for (const entry of entries) {
    const { verb, objectRef, requestURI, requestObject: body, responseObject, responseStatus } = entry;
    const id = `${objectRef.resource}/${objectRef.name}`;
    const landed = responseStatus.code < 300;
    const after = landed && responseObject?.kind !== "Status" ? responseObject : undefined;
    const manager = new URL(requestURI, "https://hub").searchParams.get("fieldManager");
    const write = {
      ...objectRef,
      verb,
      body,
      manager,
      landed,
      isCreated: responseStatus.code === 201,
      before: latest.get(id),
      after,
      isOwn: objectRef.namespace === namespace,
    };
    const failed = isTenders(entry) ? Object.keys(PROMISES).filter((each) => !PROMISES[each](write, memory)) : [];
    broken.push(...failed.map((promise) => `promise ${promise}: ${verb} ${id}`));
    remember(write, memory);
    if (isLeaving(write)) memory.left.add(objectRef.name);
    if (landed) latest.set(id, after);
  }
  return [...new Set(broken)];
}

/** What the users have consented to, as "uninstall a-dns". */
function remember({ resource, name, verb, body, after }, { consents, held }) {
  if (!after) return;
  if (resource === "blueprints") {
    if (after.status?.held) held.set(after.status.held.digest, after.status.held.first);
    for (const change of held.get(body?.metadata?.annotations?.["tender.dev/approve"]) ?? [])
      consents.add(change.replace(/(\w+) on \S+\/(\w+)/, "$2-$1"));
  }
  if (resource !== "targetclusters" || verb === "delete") return;
  for (const [addon, { enabled }] of Object.entries(after.spec.addons ?? {}))
    if (enabled === false) consents.add(`uninstall ${name}-${addon}`);
}

const isLeaving = ({ resource, verb, after }) =>
  resource === "targetclusters" && (verb === "delete" || after?.metadata.labels?.tier === "other");
const isOrphaned = (release) => release?.spec.suspend && release.metadata.annotations?.["tender.dev/orphaned"];
const isPaused = ({ metadata }) => metadata.annotations?.["tender.dev/paused"];
const identityOf = ({ spec }) => [spec.releaseName, spec.targetNamespace, spec.storageNamespace];
const tokenOf = (body) => body?.metadata?.annotations?.["reconcile.fluxcd.io/requestedAt"];

const PROMISES = {
  "1, healing never uninstalls": ({ manager, resource, name, body }) =>
    manager !== "tender-heal" || resource !== "helmreleases" || (!body.spec && !(name === "risky" && tokenOf(body))),

  "1, an attempt is one patch however often it is decided": ({ name, body, before }, { tokens }) => {
    if (!tokenOf(body)) return true;
    const { generation, attempts, last } = JSON.parse(body.metadata.annotations["tender.dev/heal"]);
    const attempt = `${name} ${before?.metadata.uid} ${generation} ${attempts} ${last.resends}`;
    tokens.set(attempt, tokens.get(attempt) ?? tokenOf(body));
    return tokens.get(attempt) === tokenOf(body);
  },

  "2, nothing is removed on a guess": ({ verb, resource, name, landed, before }, { consents }) => {
    if (verb !== "delete" || !landed) return true;
    if (resource === "configmaps") return consents.has(`uninstall ${name.replace("settings-", "")}-settings`);
    return resource !== "helmreleases" || isOrphaned(before) || consents.has(`uninstall ${name}`);
  },

  "3, no addon is owned by Tender's objects": ({ after }) => !after?.metadata.ownerReferences,

  "4, nothing is reinstalled by surprise": ({ resource, name, before, after }, { consents }) =>
    resource !== "helmreleases" ||
    before?.metadata.uid !== after?.metadata.uid ||
    !after ||
    isDeepStrictEqual(identityOf(before), identityOf(after)) ||
    consents.has(`reinstall ${name}`),

  "6, what others set stays": ({ resource, name, before, after }) => {
    if (resource !== "helmreleases" || !after || before?.metadata.uid !== after.metadata.uid)
      return name !== "unselected";
    const isTendersOwn = isOrphaned(after) || [before, after].some(isPaused);
    const theirs = ({ metadata, spec }) => [metadata.annotations?.[THEIRS], isTendersOwn || spec.suspend];
    return name !== "unselected" && isDeepStrictEqual(theirs(before), theirs(after));
  },

  "7, no write from a stale read": ({ verb, body, landed, isCreated }) => {
    if (verb === "create" || !landed) return true;
    const field = (name: string) =>
      Array.isArray(body)
        ? body.find(({ path }) => path === `/metadata/${name}`)?.value
        : (body.preconditions ?? body.metadata)?.[name];
    return field("uid") ? !!field("resourceVersion") : field("resourceVersion") === "1" && isCreated;
  },

  "8, a tenant reaches only its own": ({ resource, name, isOwn }) =>
    (isOwn || name === "tender-heal-slots") &&
    !(["helmreleases", "configmaps"].includes(resource) && /rogue/.test(name)),

  "12, a bad change stops at one cluster": ({ resource, name, after }, { reached, left }) => {
    if (resource !== "helmreleases" || !after?.spec.values?.isBad) return true;
    // A cluster that leaves the Blueprint takes its halt with it.
    const [change, cluster] = [after.spec.values.password, name.split("-")[0]];
    if (left.has(cluster)) return true;
    if (!reached.has(change) || left.has(reached.get(change))) reached.set(change, cluster);
    return reached.get(change) === cluster;
  },

  "13, Available is earned": ({ resource, name, after }, { latest }) =>
    resource !== "addons" ||
    name !== HOOKED ||
    after?.status?.phase !== "Available" ||
    !!latest.get(`jobs/${HOOK_JOB}`)?.status.succeeded,
};
