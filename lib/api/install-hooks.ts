// The mark of a release whose install failed, and whose install hooks may therefore never have succeeded.
import * as z from "zod";
import { parseStored } from "../util/data.ts";
import { ANNOTATIONS } from "./names.ts";
import type { Metadata } from "./object.ts";

/** In the HelmRelease's annotation `tender.dev/install-hooks`. It ends as HOOKS_DONE, which a person may set too. */
const progress = z.object({
  v: z.literal(1),
  /** The Jobs and Pods that have succeeded since. */
  done: z.array(z.string()),
  /** How often the next one has failed, and when it was last started again. */
  failures: z.int(),
  retriedAt: z.number().optional(),
});

export type HookProgress = z.infer<typeof progress>;

export const HOOKS_DONE = "done";
export const NO_PROGRESS: HookProgress = { v: 1, done: [], failures: 0 };

export function hookProgressOf({ annotations }: Pick<Metadata, "annotations">): HookProgress | undefined {
  const text = annotations?.[ANNOTATIONS.installHooks];
  return text === undefined || text === HOOKS_DONE ? undefined : (parseStored(progress, text) ?? NO_PROGRESS);
}

export function vouchCommand({ namespace, name }: { namespace?: string; name: string }): string {
  return `kubectl annotate helmrelease ${name} -n ${namespace} --overwrite ${ANNOTATIONS.installHooks}=${HOOKS_DONE}`;
}
