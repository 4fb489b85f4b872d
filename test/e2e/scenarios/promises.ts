// These look back over the audit logs, and so over every scenario that ran before them.

import { expect } from "vitest";
import { kinds } from "../../../lib/api/kinds.ts";
import { eventually } from "../../sandbox/processes.ts";
import { isWrite } from "../../support/fixture.ts";
import type { Scenarios } from "../scenario.ts";

const summary = ({ verb, requestURI }) => `${verb} ${requestURI}`;

export const promises: Scenarios = {
  "promise 5: at rest, reconciling everything again makes no write": async (fixture) => {
    const { hub } = fixture.sandbox;
    await fixture.blueprint([fixture.addon("dns")]);
    await fixture.cluster("one", "a");
    await fixture.untilBlueprint("platform", "Available");

    const objects = (
      await Promise.all([kinds.targetCluster, kinds.blueprint].map((kind) => hub.client.list(kind)))
    ).flat();
    /** A reconcile begins by reading its object, twice if a glance comes first. So with the third read one has ended. */
    async function reconcileAll(times: number) {
      const from = hub.audit().length;
      return eventually(() => {
        const entries = hub.audit().slice(from);
        for (const { kind, metadata } of objects) {
          const path = `/namespaces/${metadata.namespace}/${kind.toLowerCase()}s/${metadata.name}`;
          expect(
            entries.filter(({ verb, requestURI }) => verb === "get" && requestURI.split("?")[0].endsWith(path)).length,
          ).toBeGreaterThan(times);
        }
        return entries;
      });
    }
    await reconcileAll(2);
    const targetWrites = () =>
      Object.values(fixture.sandbox.tenants).flatMap((tenant) => tenant.audit().filter(isWrite).map(summary));
    const before = targetWrites();
    expect((await reconcileAll(2)).filter(isWrite).map(summary)).toEqual([]);
    expect(targetWrites()).toEqual(before);
  },

  "promise 7: every update and delete named the version that it had read, and every create could fail": async ({
    sandbox,
  }) => {
    const changes = [sandbox.hub, ...Object.values(sandbox.tenants)]
      .flatMap((plane) => plane.audit())
      .filter((entry) => isWrite(entry) && entry.verb !== "create");
    const isGuarded = ({ requestObject }) => {
      if (Array.isArray(requestObject))
        return ["uid", "resourceVersion"].every((field) =>
          requestObject.some(({ path }) => path === `/metadata/${field}`),
        );
      const { uid, resourceVersion } = requestObject.preconditions ?? requestObject.metadata;
      return uid ? !!resourceVersion : resourceVersion === "1";
    };
    expect(changes).not.toEqual([]);
    expect(changes.filter((entry) => !isGuarded(entry)).map(summary)).toEqual([]);
  },
};
