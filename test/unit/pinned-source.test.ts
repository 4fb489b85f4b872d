import { expect, it } from "vitest";
import { accessPatch } from "../../lib/controllers/cluster/addons/kustomization/pinned-source.ts";

const source = (spec: object, fails = false) => ({
  kind: "GitRepository",
  metadata: { namespace: "fleet", name: "policies", generation: 1 },
  spec: { url: "https://git.test/old", ...spec },
  status: {
    observedGeneration: 1,
    artifact: {},
    conditions: fails ? [{ type: "FetchFailed", status: "True", reason: "GitOperationFailed" }] : [],
  },
});
const [secretRef, url] = [{ name: "token" }, "https://git.test/new"];

it.each([
  ["takes new credentials", source({ secretRef }), source({}), { secretRef }],
  ["drops credentials that the original has dropped", source({}), source({ secretRef }), { secretRef: null }],
  [
    "takes a new URL, with its credentials, once its own fails",
    source({ url, secretRef }),
    source({}, true),
    { url, secretRef },
  ],
  ["keeps a URL that works", source({ url, secretRef }), source({}), undefined],
  ["takes nothing that fails for the original", source({ secretRef }, true), source({}), undefined],
  ["takes nothing that changes the files", source({ ignore: "*.yaml" }), source({}), undefined],
])("a pinned copy %s", (_title, original, copy, expected) => {
  expect(accessPatch(original, copy)).toEqual(expected && expect.objectContaining(expected));
});
