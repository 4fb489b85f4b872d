import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { findPrograms, nodeOf } from "../sandbox/programs.ts";

/** Installs the programs before the workers could race to, and removes the sandboxes that they shared. */
export default function setup() {
  findPrograms();
  nodeOf(24);
  const folder = mkdtempSync(join(tmpdir(), "tender-test-"));
  process.env.TMPDIR = folder;
  return () => void (process.env.SANDBOX_DEBUG || rmSync(folder, { recursive: true, force: true, maxRetries: 10 }));
}
