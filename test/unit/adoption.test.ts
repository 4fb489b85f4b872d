import { expect, it } from "vitest";
import { adoptionRefusal } from "../../lib/controllers/cluster/addons/adoption.ts";

const secret = (key?: string, name = "clusters") => ({ secretRef: { name, key } });

it.each([
  ["the same key", secret("prod"), secret("prod"), true],
  ["a default key, by its name", secret("value.yaml"), secret(), true],
  ["the cluster's external key", secret("outside"), { ...secret("inside"), externalKey: "outside" }, true],
  ["no kubeconfig, on the hub", undefined, undefined, true],
  ["another key", secret("prod"), secret("staging"), false],
  ["the default key, where the cluster names one", secret(), secret("staging"), false],
  ["another Secret", secret("prod", "others"), secret("prod"), false],
  ["no kubeconfig, for a remote cluster", undefined, secret(), false],
])("a release that names %s", (_title, kubeConfig, clusters, isAdopted) => {
  expect(adoptionRefusal({ metadata: {}, spec: { kubeConfig } }, clusters)).toEqual(
    isAdopted ? undefined : expect.stringContaining("it may be on another one"),
  );
});
