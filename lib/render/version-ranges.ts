// Chart versions that are ranges. Flux resolves a range, and a revision pins the version that it resolved to.
import gt from "semver/functions/gt.js";
import valid from "semver/functions/valid.js";

export function isRange(version: string): boolean {
  return !/^=?v?\d+\.\d+\.\d+([-+][\w.+-]+)?$/.test(version);
}

/** Any version is newer than none. What is not a version is never newer, and nothing is newer than it. */
export function isNewer(version: string, than: string | undefined): boolean {
  return than === undefined || (!!valid(version, true) && !!valid(than, true) && gt(version, than, true));
}
