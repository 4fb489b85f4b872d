// These look back over the audit logs, and so over every scenario that ran before them.

import { expect } from "vitest";
import { kinds } from "../../../lib/api/kinds.ts";
import { fullName } from "../../../lib/api/object.ts";
import { PINNABLE_KINDS } from "../../../lib/render/kustomization.ts";
import { eventually } from "../../sandbox/processes.ts";
import { isWrite } from "../../support/fixture.ts";
import type { Scenarios } from "../scenario.ts";

const summary = ({ verb, requestURI }) => `${verb} ${requestURI}`;

export const promises: Scenarios = {
  "promise 5: at rest, reconciling everything again makes no write": async (fixture, running) => {
    const { hub } = fixture.sandbox;
    await fixture.blueprint([fixture.addon("dns")]);
    await fixture.cluster("one", "a");
    await fixture.untilBlueprint("platform", "Available");

    const objects = (
      await Promise.all([kinds.targetCluster, kinds.blueprint].map((kind) => hub.client.list(kind)))
    ).flat();
    const keys = objects.map(({ kind, metadata }) => `hub/${kind}/${metadata.namespace}/${metadata.name}`);

    /** Waits until Tender's log says that it has reconciled every object, and returns its requests meanwhile. */
    async function reconcileAll() {
      const [from, since] = [hub.audit().length, new Date().toISOString()];
      await eventually(() => {
        const lines = running
          .output()
          .logs.match(/^.*"reconciled".*$/gm)
          .map((line) => JSON.parse(line));
        const done = new Set(lines.filter(({ time }) => time > since).map(({ key }) => key));
        expect(keys.filter((key) => !done.has(key))).toEqual([]);
      });
      return hub.audit().slice(from);
    }

    const sourceKinds = [kinds.helmChart, kinds.helmRepository, ...PINNABLE_KINDS];
    const sources = (await Promise.all(sourceKinds.map((kind) => hub.client.list(kind)))).flat();
    await reconcileAll();
    await reconcileAll();
    const targetWrites = () =>
      Object.values(fixture.sandbox.tenants).flatMap((tenant) => tenant.audit().filter(isWrite).map(summary));
    const before = targetWrites();
    const isPresence = ({ objectRef }) => objectRef?.name === "tender-presence";
    // On a slow machine, the unused sources of earlier scenarios grow old enough to be collected just now.
    const isCollection = ({ verb, objectRef }) =>
      verb === "delete" &&
      objectRef.apiGroup === "source.toolkit.fluxcd.io" &&
      sources.some(
        ({ metadata }) =>
          fullName(metadata) === fullName(objectRef) && Date.now() - Date.parse(metadata.creationTimestamp) >= 600_000,
      );
    const writes = (await reconcileAll()).filter((each) => isWrite(each) && !isPresence(each) && !isCollection(each));
    expect(writes.map(summary)).toEqual([]);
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
