// Git repositories of a test's own, served on loopback.
import { spawn } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { buffer } from "node:stream/consumers";
import { printYaml } from "../../lib/util/yaml.ts";
import { listen } from "./charts.ts";
import type { TestEnv } from "./control-plane.ts";
import { run, stdoutOf } from "./processes.ts";
import { condaEnvironment, onPath } from "./programs.ts";

const gitProgram = () => onPath("git") ?? join(condaEnvironment("git", ["git"]), "git");

export const git = async ({ env }: TestEnv, ...args: string[]) => stdoutOf(await run(gitProgram(), args, { env }));

export async function serveGit(testEnv: TestEnv, name: string) {
  const root = join(testEnv.folder, "git");
  const folder = join(root, name);
  await git(testEnv, "init", "--initial-branch=main", folder);
  const server = createServer(async (request, response) => {
    const { pathname, search } = new URL(request.url, "http://git");
    const env = {
      GIT_PROJECT_ROOT: root,
      GIT_HTTP_EXPORT_ALL: "1",
      PATH_INFO: pathname,
      QUERY_STRING: search.slice(1),
      REQUEST_METHOD: request.method,
      CONTENT_TYPE: request.headers["content-type"],
    };
    const backend = spawn(gitProgram(), ["http-backend"], { env });
    request.pipe(backend.stdin.on("error", () => {}));
    const answer = await buffer(backend.stdout);
    const end = answer.indexOf("\r\n\r\n");
    const head = answer.subarray(0, end).toString();
    response.writeHead(Number(/Status: (\d+)/.exec(head)?.[1] ?? 200), {
      "content-type": /Content-Type: (.*)/.exec(head)?.[1] ?? "text/plain",
    });
    response.end(answer.subarray(end + 4));
  });
  return {
    url: `http://127.0.0.1:${await listen(server, testEnv.signal)}/${name}/.git`,
    /** Replaces the folder `app` by a kustomization of these objects. Resolves with the commit. */
    async push(objects: object[], kustomization = {}) {
      rmSync(join(folder, "app"), { recursive: true, force: true });
      const files = {
        "app/all.yaml": objects,
        "app/kustomization.yaml": [{ resources: ["all.yaml"], ...kustomization }],
      };
      for (const [path, documents] of Object.entries(files)) {
        mkdirSync(dirname(join(folder, path)), { recursive: true });
        writeFileSync(join(folder, path), printYaml(documents));
      }
      await git(testEnv, "-C", folder, "add", "--all");
      await git(
        testEnv,
        "-C",
        folder,
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.org",
        "commit",
        "-m",
        "Change",
      );
      return (await git(testEnv, "-C", folder, "rev-parse", "HEAD")).trim();
    },
  };
}
