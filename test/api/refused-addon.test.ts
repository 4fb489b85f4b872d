import { expect, it } from "vitest";
import { kinds } from "../../lib/api/kinds.ts";
import { clusterReconciler } from "../../lib/controllers/cluster/reconciler.ts";
import { eventually } from "../sandbox/processes.ts";
import { byHand } from "../support/by-hand.ts";
import { reportAction } from "../support/fake-flux.ts";
import { containing } from "../support/fixture.ts";
import { useSharedSandbox } from "../support/use-sandbox.ts";

const sandbox = useSharedSandbox();

it("a cluster whose Addon the hub refuses is not Available, and the unsent status is not counted as written", async () => {
  const fixture = await byHand(sandbox, "no-addons");
  const { client } = sandbox.hub;
  await fixture.cluster("one", "hub");
  await fixture.platform({});
  await fixture.reconcile(clusterReconciler, "one");
  await reportAction(client, await fixture.release("one-dns"));

  const policy = { apiVersion: "admissionregistration.k8s.io/v1", metadata: { name: "no-addons" } };
  const resourceRules = [
    { apiGroups: ["tender.dev"], apiVersions: ["*"], operations: ["CREATE"], resources: ["addons"] },
  ];
  const validations = [{ expression: "request.namespace != 'no-addons'", message: "none here" }];
  await client.create({
    ...policy,
    kind: "ValidatingAdmissionPolicy",
    spec: { matchConstraints: { resourceRules }, validations },
  });
  await client.create({
    ...policy,
    kind: "ValidatingAdmissionPolicyBinding",
    spec: { policyName: "no-addons", validationActions: ["Deny"] },
  });

  await eventually(async () => {
    await fixture.remove(kinds.addon, "one-dns");
    const { outcomes } = await fixture.reconcile(clusterReconciler, "one");
    expect(outcomes.filter(({ action }) => action.ref.kind === "Addon").map(({ is }) => is)).toEqual([
      "refused",
      "skipped",
    ]);
  });
  await fixture.untilCluster("one", {
    phase: "Unhealthy",
    reason: "WriteRefused",
    ready: "0/1",
    message: containing("none here"),
  });
});
