import { expect } from "vitest";
import { kinds } from "../../lib/api/kinds.ts";
import { eventually } from "../sandbox/processes.ts";
import { type Fixture, image } from "./fixture.ts";

export const canaryFirst = (soak?: string) => [
  { name: "canary", clusterSelector: { matchLabels: { ring: "canary" } }, soak },
];

/** A canary and other clusters, all on one target, where each has a release of its own name. */
export async function stagedFleet(fixture: Fixture, size: number, rollout: object) {
  const others = Array.from({ length: size - 1 }, (_, index) => `c${index + 1}`);
  for (const name of ["canary", ...others]) await fixture.cluster(name, "a", { labels: { ring: name } });

  const cni = (behaviour: string, tag: number) =>
    fixture.addon("cni", {
      timeout: behaviour === "crash" ? "5s" : "1h",
      chart: { releaseName: "$(cluster.name)-cni" },
      values: { image: image(behaviour, tag) },
    });
  const edit = (behaviour: string, tag: number, spec = {}) =>
    fixture.blueprint([cni(behaviour, tag)], { rollout, ...spec });
  const until = (status: object, on = fixture) => on.untilBlueprint("platform", { rollout: status }, 180_000);

  /** The clusters whose release asks for this image. */
  async function running(behaviour: string, tag: number, on = fixture) {
    const releases = await on.list(kinds.helmRelease);
    return releases
      .filter(({ spec }) => spec.values.image === image(behaviour, tag))
      .map(({ metadata }) => metadata.name.replace(/-cni$/, ""));
  }

  /** A revision is recorded as finished just after the status says so. */
  async function untilFinished(on = fixture) {
    const { status } = await until({ state: "Finished", skipped: 0, inFlight: 0 }, on);
    await on.untilBlueprint("platform", "Available", 180_000);
    await eventually(async () => {
      const { metadata } = await on.get(kinds.controllerRevision, status.revision);
      expect(metadata.annotations?.["tender.dev/finished"]).toBeDefined();
    });
    return status.revision;
  }

  await edit("ok", 1);
  return { others, cni, edit, until, untilFinished, running, first: await untilFinished() };
}

export async function expectCanaryAloneToBreak(fixture: Fixture, size: number) {
  const fleet = await stagedFleet(fixture, size, { stages: canaryFirst(), maxUpdate: "100%" });
  const before = fixture.writes("helmreleases").length;

  await fleet.edit("crash", 2);
  // On a busy machine the timeout passes before the pod has crashed, and is the first reason given.
  const message = expect.stringMatching(/canary: .*container main keeps crashing/);
  const { status } = await fleet.until({ state: "Halted", stage: "canary", failed: 1, pending: size - 1, message });
  expect(status.conditions).toContainEqual(expect.objectContaining({ type: "Halted", status: "True" }));
  expect(await fleet.running("crash", 2)).toEqual(["canary"]);

  await fleet.edit("ok", 1);
  expect(await fleet.untilFinished()).toBe(fleet.first);
  const written = fixture.writes("helmreleases").slice(before);
  expect(written.map(({ objectRef }) => objectRef.name)).toEqual(["canary-cni", "canary-cni"]);
  return fleet;
}
