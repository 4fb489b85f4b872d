// What Flux resolves and a revision pins: the version that a chart's range matches, and the commit of a source.

import gt from "semver/functions/gt.js";
import valid from "semver/functions/valid.js";
import { COMMIT_PIN } from "../flux/commit-pin.ts";

export function isRange(version: string): boolean {
  return !/^=?v?\d+\.\d+\.\d+([-+][\w.+-]+)?$/.test(version);
}

/** Any version is newer than none. What is not a version is never newer, and nothing is newer than it. */
export function isNewer(version: string, than: string | undefined): boolean {
  if (than === undefined) return true;
  const [later, earlier] = [version, than].map((pin) => COMMIT_PIN.exec(pin));
  if (later && earlier) return later[1] !== earlier[1] && Number(later[2]) >= Number(earlier[2]);
  return !!valid(version, true) && !!valid(than, true) && gt(version, than, true);
}
