import fc from "fast-check";
import { expect, it } from "vitest";
import { matches, parseSelectorQuery } from "../../lib/api/selector.ts";
import { ObjectCache } from "../../lib/kube/object-cache.ts";

const step = fc.oneof(
  fc.record({
    do: fc.constantFrom("write", "write", "ownWrite", "delete"),
    namespace: fc.constantFrom("one", "two"),
    name: fc.constantFrom("a", "b", "c"),
    cluster: fc.constantFrom("x", "y", undefined),
  }),
  fc.record({ do: fc.constantFrom("event", "event", "answer") }),
);

/** A server whose events, and whose answers to this process's writes, each arrive in their own time. */
function world() {
  const cache = new ObjectCache({ indexLabel: "cluster" });
  const [stored, noted, events, answers] = [new Map(), new Map(), [], []];
  let version = 1;
  cache.synced("1");
  function change({ do: verb, namespace, name, cluster }) {
    const [id, resourceVersion] = [`${namespace}/${name}`, `${++version}`];
    const uid = stored.get(id)?.metadata.uid ?? `uid-${version}`;
    const object = { metadata: { namespace, name, uid, resourceVersion, labels: cluster ? { cluster } : {} } };
    if (verb === "delete") stored.delete(id);
    else stored.set(id, object);
    if (verb === "ownWrite") answers.push(object);
    events.push(() => {
      if (verb === "delete") cache.gone(uid);
      else cache.seen(object);
      if (verb === "delete" && noted.get(id) < Number(resourceVersion)) noted.delete(id);
      cache.heard(resourceVersion);
    });
  }
  function answer() {
    const object = answers.pop();
    if (!object) return;
    cache.note(object);
    const { namespace, name, resourceVersion } = object.metadata;
    const id = `${namespace}/${name}`;
    if (Number(resourceVersion) > cache.version) noted.set(id, Math.max(noted.get(id) ?? 0, Number(resourceVersion)));
  }
  const take = (each) => (each.do === "event" ? events.shift()?.() : each.do === "answer" ? answer() : change(each));
  return { cache, stored, noted, events, take };
}

it("is never older than what it was told of a write, and ends as the server is", () => {
  const selectors = ["", "cluster", "!cluster", "cluster=x", "cluster in (x,y)", "cluster!=x"];
  fc.assert(
    fc.property(fc.array(step, { maxLength: 60, size: "max" }), (steps) => {
      const { cache, stored, noted, events, take } = world();
      for (const each of steps) {
        take(each);
        for (const [name, version] of noted)
          expect(Number(cache.get({ name })?.metadata.resourceVersion)).toBeGreaterThanOrEqual(version);
      }
      for (const event of events) event();
      take({ do: "answer" });
      for (const labelSelector of selectors) {
        const expected = [...stored]
          .filter(
            ([id, { metadata }]) =>
              id.startsWith("one/") && matches(parseSelectorQuery(labelSelector), metadata.labels),
          )
          .sort(([a], [b]) => a.localeCompare(b));
        expect(cache.list({ namespace: "one", labelSelector })).toEqual(expected.map(([, object]) => object));
      }
    }),
  );
});

it("stands in for no read before its first list, after a failure, or for a kind that is not served", () => {
  const cache = new ObjectCache();
  const events = [
    () => {},
    () => cache.synced(undefined),
    () => cache.synced("5"),
    () => cache.failed(new Error("reset")),
  ];
  const later = [() => cache.heard(), () => cache.heard("6")];
  expect([...events, ...later].map((event) => event() ?? cache.isUsable)).toEqual([
    false,
    false,
    true,
    false,
    false,
    true,
  ]);
});
