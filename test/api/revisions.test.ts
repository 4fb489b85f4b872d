import { Agent, request } from "undici";
import { expect, it } from "vitest";
import { kinds } from "../../lib/api/kinds.ts";
import { refOf, versionOf } from "../../lib/api/object.ts";
import { useSharedSandbox } from "../support/use-sandbox.ts";

const sandbox = useSharedSandbox();
const data = { spec: { version: ">=1.0 <2", url: "https://a.test/?a&b", text: "\u2028" } };

/** As 0.1.0 sent it. */
async function createUnescaped(manifest: object) {
  const { port, tokens, certificate } = sandbox.hub;
  const { body } = await request(`https://127.0.0.1:${port}/apis/apps/v1/namespaces/default/controllerrevisions`, {
    method: "POST",
    headers: { authorization: `Bearer ${tokens.admin}`, "content-type": "application/json" },
    body: JSON.stringify(manifest),
    dispatcher: new Agent({ connect: { ca: certificate.cert } }),
  });
  return body.json();
}

it.each([
  ["current", (manifest) => sandbox.hub.client.create(manifest)],
  ["released", createUnescaped],
])(
  "a %s revision with characters that Go escapes takes an annotation, but not from a stale read",
  async (name, create) => {
    const { client } = sandbox.hub;
    const stored = await create({
      ...kinds.controllerRevision,
      metadata: { namespace: "default", name },
      revision: 1,
      data,
    });
    const annotate = (annotations) =>
      client.mergePatch(refOf(stored), { metadata: { annotations, ...versionOf(stored) } });
    expect(await annotate({ pin: "1" })).toMatchObject({ data, metadata: { annotations: { pin: "1" } } });
    await expect(annotate({ pin: "2" })).rejects.toMatchObject({ status: 409 });
  },
);
