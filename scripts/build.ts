// Bundles the command line, and each function into its own zip.
import { chmod, mkdir, readdir, rm, writeFile } from "node:fs/promises";
import { basename } from "node:path";
import { type BuildOptions, build, type Plugin } from "esbuild";
import { zipSync } from "fflate";

/** The kubeconfig library imports 1.5 MB of API clients for methods that Tender never calls. */
const withoutGeneratedClients: Plugin = {
  name: "without-generated-clients",
  setup(build) {
    build.onResolve({ filter: /^(node-fetch|\.\/gen\/index\.js)$/ }, ({ path, importer }) =>
      importer.endsWith("client-node/dist/config.js") ? { path, namespace: "unused" } : undefined,
    );
    build.onLoad({ filter: /^/, namespace: "unused" }, () => ({ contents: "module.exports = {}" }));
  },
};

const common: BuildOptions = {
  bundle: true,
  platform: "node",
  mainFields: ["module", "main"],
  alias: { undici: "./scripts/slim-undici.cjs" },
  plugins: [withoutGeneratedClients],
  // Identifiers stay, for stack traces. `keepNames` would do that too, at a cost on every closure that is made.
  minifyWhitespace: true,
  minifySyntax: true,
  logLevel: "error",
};

// In chunks, so that a command parses only its own code. The AWS SDK calls require(), which a module has to make.
await rm("dist/cli", { recursive: true, force: true });
await build({
  ...common,
  entryPoints: { tender: "lib/cli/main.ts" },
  outdir: "dist/cli",
  outExtension: { ".js": ".mjs" },
  format: "esm",
  splitting: true,
  target: "node20.19",
  banner: {
    js: '#!/usr/bin/env node\nconst require = process.getBuiltinModule("module").createRequire(import.meta.url);',
  },
});
await build({
  entryPoints: ["app.tsx", "app.css", "index.html"].map((file) => `lib/ui/page/${file}`),
  outdir: "dist/cli/page",
  loader: { ".html": "copy" },
  format: "esm",
  bundle: true,
  minify: true,
  logLevel: "error",
});
await chmod("dist/cli/tender.mjs", 0o755);

await mkdir("dist/functions", { recursive: true });
for (const file of await readdir("functions")) {
  const { outputFiles } = await build({
    ...common,
    entryPoints: [`functions/${file}`],
    format: "cjs",
    target: "node24",
    write: false,
  });
  const files = Object.fromEntries(outputFiles.map(({ contents }) => ["index.js", contents]));
  // A fixed time keeps the zip of unchanged code unchanged, and so out of the next deploy.
  await writeFile(`dist/functions/${basename(file, ".ts")}.zip`, zipSync(files, { mtime: "2020-01-02" }));
}
