import fc from "fast-check";
import { expect, it } from "vitest";
import { KubeconfigError, parseTenantKubeconfig } from "../../lib/target/credentials/tenant-kubeconfig.ts";

const kubeconfig = (cluster = {}, user = {}) =>
  JSON.stringify({
    "current-context": "c",
    contexts: [{ name: "c", context: { cluster: "c", user: "u" } }],
    clusters: [
      {
        name: "c",
        cluster: { server: "https://127.0.0.1:6443", "certificate-authority-data": btoa("ca"), ...cluster },
      },
    ],
    users: [{ name: "u", user: { token: "hunter2", ...user } }],
  });

it("reads inline credentials", () => {
  expect(
    parseTenantKubeconfig(
      kubeconfig({ "insecure-skip-tls-verify": false }, { "client-key-data": btoa("key"), exec: null }),
    ),
  ).toEqual({
    server: "https://127.0.0.1:6443",
    tls: { ca: "ca", key: "key" },
    authorization: "Bearer hunter2",
  });
});

it.each([
  [{ "insecure-skip-tls-verify": true }, {}, "insecure-skip-tls-verify"],
  [{ "certificate-authority": "ca.crt" }, {}, "certificate-authority"],
  [{ server: "http://127.0.0.1:8080" }, {}, "https://"],
  [{}, { exec: { command: "true" } }, "exec"],
  [{}, { "auth-provider": { name: "oidc" } }, "auth-provider"],
  [{}, { tokenFile: "token" }, "tokenFile"],
  [{}, { "client-key": "key" }, "client-key"],
  [{}, { "client-certificate": "crt" }, "client-certificate"],
])("promise 8: refuses %j %j", (cluster, user, message) => {
  expect(() => parseTenantKubeconfig(kubeconfig(cluster, user))).toThrow(message);
});

it("never quotes a damaged one", () => {
  const whole = kubeconfig();
  fc.assert(
    fc.property(fc.nat(whole.length), fc.string(), (at, junk) => {
      try {
        expect(parseTenantKubeconfig(whole.slice(0, at) + junk + whole.slice(at + 1)).server).toMatch(/https:/i);
      } catch (error) {
        expect(error).toBeInstanceOf(KubeconfigError);
        expect(error.message).not.toContain("hunter");
      }
    }),
  );
});
