// Runs a kubeconfig's credential plugin as kubectl does. The client library gives it no terminal and no KUBERNETES_EXEC_INFO.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import * as z from "zod";
import { parseStored } from "../util/data.ts";

export const execConfig = z.object({
  apiVersion: z.string().default("client.authentication.k8s.io/v1"),
  command: z.string(),
  args: z.array(z.coerce.string()).nullish(),
  env: z.array(z.object({ name: z.string(), value: z.coerce.string() })).nullish(),
  installHint: z.string().optional(),
  interactiveMode: z.enum(["Never", "IfAvailable", "Always"]).optional(),
  provideClusterInfo: z.boolean().optional(),
});

const execCredential = z.object({
  status: z.object({
    token: z.string().optional(),
    clientCertificateData: z.string().optional(),
    clientKeyData: z.string().optional(),
    expirationTimestamp: z.string().nullish(),
  }),
});

export type ExecStatus = z.infer<typeof execCredential>["status"];

/** `cluster` is passed on only if the plugin asks for it. */
export async function runPlugin(
  config: z.infer<typeof execConfig>,
  cluster: object,
  env: NodeJS.ProcessEnv,
): Promise<ExecStatus> {
  const { apiVersion, command, args, installHint = "", interactiveMode, provideClusterInfo } = config;
  const interactive = interactiveMode !== "Never" && !!process.stdin.isTTY;
  if (interactiveMode === "Always" && !interactive)
    throw new Error(`the kubeconfig's plugin ${command} needs a terminal to ask in`);
  const info = { apiVersion, kind: "ExecCredential", spec: { interactive, ...(provideClusterInfo && { cluster }) } };
  const own = Object.fromEntries(config.env?.map(({ name, value }) => [name, value]) ?? []);
  const child = spawn(command, args ?? [], {
    env: { ...env, ...own, KUBERNETES_EXEC_INFO: JSON.stringify(info) },
    stdio: [interactive ? "inherit" : "ignore", "pipe", "inherit"],
  });
  const [output, [code]] = await Promise.all([text(child.stdout), once(child, "close")]).catch((error) => {
    throw new Error(`the kubeconfig's plugin ${command} cannot be run (${error.code}). ${installHint}`.trim());
  });
  const credential = code === 0 ? parseStored(execCredential, output) : undefined;
  if (!credential) throw new Error(`the kubeconfig's plugin ${command} gave no credential (exit code ${code})`);
  return credential.status;
}
