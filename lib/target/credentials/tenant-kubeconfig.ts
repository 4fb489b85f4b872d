// Parses a kubeconfig that Tender does not trust.
import * as z from "zod";
import type { TargetAccess } from "../../engine/contract/reconciler.ts";
import { FEW_TOKENS, parseYaml } from "../../util/yaml.ts";

/** Its message never quotes the kubeconfig. */
export class KubeconfigError extends Error {}

const text = z.string().nullish();
const named = <T extends z.ZodRawShape>(
  shape: T,
): z.ZodOptional<z.ZodNullable<z.ZodArray<z.ZodObject<T & { name: z.ZodString }>>>> =>
  z.array(z.object({ ...shape, name: z.string() })).nullish();

const kubeconfig = z.object({
  "current-context": text,
  contexts: named({ context: z.object({ cluster: z.string(), user: text }) }),
  clusters: named({
    cluster: z.looseObject({
      server: z.string(),
      "certificate-authority-data": text,
      "tls-server-name": text,
      "proxy-url": text,
    }),
  }),
  users: named({
    user: z
      .looseObject({
        token: text,
        username: text,
        password: text,
        "client-certificate-data": text,
        "client-key-data": text,
      })
      .nullish(),
  }),
});

/** Each would have Tender run a program, read its own files, or trust an unknown party. */
const REFUSED = [
  "exec",
  "auth-provider",
  "certificate-authority",
  "client-certificate",
  "client-key",
  "tokenFile",
  "token-file",
  "insecure-skip-tls-verify",
];

/** Reads a kubeconfig that a tenant controls. Not by the client library, which opens token files as it parses. The caller must check its proxy. */
export function parseTenantKubeconfig(source: string): TargetAccess {
  const config = parse(source);
  const sections = [
    ...(config.clusters ?? []).map(({ cluster }) => cluster),
    ...(config.users ?? []).map(({ user }) => user ?? {}),
  ];
  const refused = REFUSED.find((field) => sections.some((section) => (section as Record<string, unknown>)[field]));
  if (refused)
    throw new KubeconfigError(
      `uses ${refused}, which is refused: give an inline token or certificate and the CA's data`,
    );

  const context = config.contexts?.find(({ name }) => name === config["current-context"])?.context;
  const cluster = config.clusters?.find(({ name }) => name === context?.cluster)?.cluster;
  if (!cluster) throw new KubeconfigError("has no current-context that names one of its clusters");
  if (!URL.canParse(cluster.server) || new URL(cluster.server).protocol !== "https:") {
    throw new KubeconfigError("has a server that is not an https:// URL");
  }
  const user = config.users?.find(({ name }) => name === context?.user)?.user;
  if (/[^ -~]/.test(user?.token?.trim() ?? "")) throw new KubeconfigError("has a token that is not one line of ASCII");
  const decode = (data: string | null | undefined): string | undefined =>
    data ? Buffer.from(data, "base64").toString() : undefined;
  const basic = user?.username
    ? `Basic ${Buffer.from(`${user.username}:${user.password}`).toString("base64")}`
    : undefined;
  return {
    server: cluster.server,
    ...(cluster["proxy-url"] && { proxy: cluster["proxy-url"] }),
    tls: {
      ca: decode(cluster["certificate-authority-data"]),
      cert: decode(user?.["client-certificate-data"]),
      key: decode(user?.["client-key-data"]),
      servername: cluster["tls-server-name"] || undefined,
    },
    authorization: user?.token ? `Bearer ${user.token.trim()}` : basic,
  };
}

function parse(source: string): z.infer<typeof kubeconfig> {
  try {
    return kubeconfig.parse(parseYaml(source, { maxTokens: FEW_TOKENS })[0]?.data);
  } catch {
    throw new KubeconfigError("is not a kubeconfig");
  }
}
