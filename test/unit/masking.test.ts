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

const shownOf = (value: unknown) => fieldChanges({}, { setting: value }).at(-1).to;

it.each([
  "Bearer hunter2hunter2",
  "Authorization: Basic aHVudGVyMg==",
  "https://hunter2@sentry.test/1",
  "https://hooks.test/services/T0/B0/XyZ123hunter2",
  "user:hunter2@tcp(db:3306)/app",
  "Server=db;Password=hunter2",
  "run --password hunter2",
  "ghp_hunter2hunter2",
  "wJalrXUtnFEMIK7MDENGbPxRfiCY",
  { args: ["--password", "hunter2"] },
])("masks %j by its shape", (value) => {
  expect(shownOf(value)).toBe("***");
});

it.each([
  "quay.io/cilium/cilium:v1.18.2",
  `app:1@sha256:${"a1".repeat(32)}`,
  "https://helm.cilium.io/charts",
  "--log-level=debug",
])("shows %s", (value) => {
  expect(shownOf(value)).toBe(JSON.stringify(value));
});
