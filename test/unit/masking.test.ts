import { expect, it } from "vitest";
import { fieldChanges } from "../../lib/cli/diff/fields.ts";

it("a preview shows that a secret changed, and not what it is", () => {
  const data = (value) => ({
    mtu: value.length,
    auth: { password: value },
    env: [{ name: "API_TOKEN", value }],
    extra: [{ kind: "Secret", stringData: { a: value } }],
    licenseKey: value,
    db: { pass: value },
    args: [`--password=${value}`, `https://x.test/?token=${value}`],
    url: `https://user:${value}@db.test`,
  });
  const changes = fieldChanges(data("hunter2"), data("hunter22"));
  expect(changes.map(({ path, to }) => `${path} ${to}`)).toEqual([
    "mtu 8",
    "auth.password ***",
    "env[0].value ***",
    "extra[0].stringData.a ***",
    "licenseKey ***",
    "db.pass ***",
    "args[0] ***",
    "args[1] ***",
    "url ***",
  ]);
  expect(JSON.stringify(changes)).not.toContain("hunter");
});
