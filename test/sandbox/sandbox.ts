import { setMaxListeners } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { serveCharts } from "./charts.ts";
import { type ControlPlane, startControlPlane, startEtcd, testEnvIn } from "./control-plane.ts";
import { startFlux } from "./flux/index.ts";
import { addNode, startNodes } from "./node.ts";
import { run } from "./processes.ts";
import { findPrograms, ROOT } from "./programs.ts";

export const TENDER = join(ROOT, "dist/cli/tender.mjs");

export interface SandboxOptions {
  /** How many nodes each tenant has. */
  tenants?: Record<string, number>;
  /** Without it the hub is a bare API server: no Flux, no controllers, no node. */
  flux?: boolean;
  /** For a hub without Flux. */
  apiServerFlags?: Record<string, unknown>;
}

export type Sandbox = Awaited<ReturnType<typeof startSandbox>>;

/** A hub and its tenants: real control planes on loopback, with stand-ins for their nodes. */
export async function startSandbox({ tenants: nodeCounts = {}, flux = true, apiServerFlags }: SandboxOptions = {}) {
  const programs = findPrograms();
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  const testEnv = testEnvIn(mkdtempSync(join(tmpdir(), "tender-sandbox-")), programs, controller.signal);
  const tidy = () =>
    process.env.SANDBOX_DEBUG || rmSync(testEnv.folder, { recursive: true, force: true, maxRetries: 5 });
  process.once("exit", tidy);

  async function stop() {
    controller.abort();
    await Promise.all(testEnv.daemons.map((daemon) => daemon.stop()));
    process.off("exit", tidy);
    tidy();
  }

  async function startCluster(name: string, etcd: string, nodes: number): Promise<ControlPlane> {
    const plane = await startControlPlane(testEnv, name, etcd);
    for (let index = 1; index <= nodes; index++) await addNode(plane, `node-${index}`);
    startNodes(plane, testEnv.signal);
    return plane;
  }

  async function startHub(etcd: string) {
    if (!flux) return { hub: await startControlPlane(testEnv, "hub", etcd, { controllers: false, apiServerFlags }) };
    const hub = await startCluster("hub", etcd, 1);

    const [charts] = await Promise.all([serveCharts(testEnv, hub.certificate), startFlux(testEnv, hub)]);
    return { hub, charts };
  }

  try {
    const etcd = await startEtcd(testEnv);
    const [{ hub, charts }, ...planes] = await Promise.all([
      startHub(etcd),
      ...Object.entries(nodeCounts).map(([name, nodes]) => startCluster(name, etcd, nodes)),
    ]);
    const configs = [hub, ...planes].map((plane) => plane.kubeconfig());
    const all = (section: string) => configs.flatMap((config) => config[section]);
    writeFileSync(
      testEnv.env.KUBECONFIG,
      JSON.stringify({ ...configs[0], clusters: all("clusters"), users: all("users"), contexts: all("contexts") }),
      { mode: 0o600 },
    );
    const program =
      (file: string, ...first: string[]) =>
      (args: string[], input?: string | Buffer, env?: NodeJS.ProcessEnv) =>
        run(file, [...first, ...args], { ...testEnv, input, env: { ...testEnv.env, ...env } });
    return {
      testEnv,
      etcd,
      hub,
      charts,
      tenants: Object.fromEntries(planes.map((plane) => [plane.name, plane])) as Record<string, ControlPlane>,
      /** Returns the file's path. */
      write(name: string, content: string | Buffer) {
        const file = join(testEnv.folder, "files", name);
        mkdirSync(dirname(file), { recursive: true });
        writeFileSync(file, content);
        return file;
      },
      kubectl: program(programs.kubectl),
      helm: program(programs.helm),
      flux: program(programs.flux),
      tender: program(process.execPath, TENDER),
      /** A long-running command, as the user that the hub's audit log records. */
      startTender: (args: string[], env?: NodeJS.ProcessEnv, user = "tender") =>
        testEnv.start(
          `tender-${testEnv.daemons.length}`,
          process.execPath,
          [TENDER, ...args, "--kubeconfig", hub.kubeconfigFile(user)],
          env,
        ),
      stop,
    };
  } catch (error) {
    await stop();
    throw error;
  }
}
