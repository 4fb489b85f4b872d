import { expect, it } from "vitest";
import { kinds } from "../../lib/api/kinds.ts";
import { unhealthy } from "../../lib/api/phases.ts";
import { withSafePruning } from "../../lib/controllers/cluster/addons/kustomization/pruning.ts";
import { writeErrorKey } from "../../lib/engine/contract/reconciler.ts";

const ref = { ...kinds.configMap, namespace: "policies", name: "theirs" };
const unmarked = [{ ref, version: {} }];
const forbidden = { accessError: unhealthy("TargetForbidden", "configmaps is forbidden") };
const WRITES = { rest: {}, change: { first: [{ do: "apply" }] }, uninstall: { second: [{ do: "delete" }] } };

function outcome(step: keyof typeof WRITES, { isRefused = false, ...origins }) {
  const addon = {
    name: "policies",
    objectName: "one-policies",
    desired: step === "uninstall" ? undefined : { release: { digest: "d" } },
    observed: { isKustomization: true, origins: { isPruning: true, unmarked: [], ...origins } },
  };
  const context = {
    now: 1000,
    snapshot: { cluster: { namespace: "fleet", name: "one" } },
    writeErrors: isRefused ? { [writeErrorKey(ref, "target")]: "a webhook denied it" } : {},
  };
  const { writes, reason } = withSafePruning({ addon, phase: "Available", writes: WRITES[step] }, context);
  return {
    marks: writes.prepare.length || undefined,
    patch: writes.confirm[0]?.patch,
    body: writes.first?.[0].body.sealed,
    deletes: writes.second?.length,
    waits: reason,
  };
}

const [on, off] = [true, false].map((prune) => ({ spec: { prune } }));
const recorded = { metadata: { annotations: { "tender.dev/examined": "a" } } };

it.each([
  ["rest", "nothing is new", {}, {}],
  ["rest", "an object was there before", { unmarked, record: "a" }, { marks: 1, patch: recorded }],
  ["rest", "its mark is refused", { unmarked, record: "a", isRefused: true }, { marks: 1, patch: off }],
  ["rest", "a read is forbidden", forbidden, { patch: off }],
  ["rest", "the doubt is over", { isPruning: false }, { patch: on }],
  ["rest", "the doubt is over during a pass", { isPruning: false, applyingUntil: 2000 }, {}],
  ["rest", "the source is unpinned", { isPruning: false, isUnpinned: true }, {}],
  ["change", "all is known", {}, { body: "d-pruning" }],
  ["change", "a read is forbidden", forbidden, { body: "d-keeping" }],
  ["change", "the source was unpinned", { isPruning: false, isUnpinned: true }, { body: "d-keeping" }],
  ["change", "Flux is in a pass", { applyingUntil: 2000 }, { waits: "Applying" }],
  ["change", "that pass is overdue", { applyingUntil: 500 }, { body: "d-keeping" }],
  ["uninstall", "an object was there before", { unmarked }, { marks: 1, deletes: 1 }],
  ["uninstall", "its mark is refused", { unmarked, isRefused: true }, { marks: 1, patch: off, waits: "RemovalHangs" }],
  ["uninstall", "Flux is in a pass", { applyingUntil: 500 }, { waits: "Uninstalling" }],
  ["uninstall", "pruning is off", { isPruning: false }, { patch: on, waits: "Uninstalling" }],
  ["uninstall", "the source is unpinned", { isPruning: false, isUnpinned: true }, { patch: on, waits: "Uninstalling" }],
  ["uninstall", "pruning is on for an unpinned source", { isUnpinned: true }, { deletes: 1 }],
])("at %s, where %s", (step, _title, origins, expected) => {
  expect(outcome(step, origins)).toEqual(expected);
});
