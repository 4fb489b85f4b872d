// Every phrase that a rule looks for in the words of Flux, Helm or an API server. Their wording differs between
// versions. The journal keeps what these match and nothing else, so no match may take in more than an object's name.

export const ERROR_PATTERNS = {
  timeout:
    /context deadline exceeded|exceed context deadline|timeout waiting for|timed out waiting for|failed early due to stalled resources|not ready\. status: /i,
  hook: /failed (pre|post)-(install|upgrade|rollback)|(pre|post)-(install|upgrade|rollback) hooks? failed|\bhook [\w-]+ [\w./-]+ failed/i,
  hookEnded: /'Failed'|status: Failed/,
  hookLeftOver: /jobs\.batch \\?"[a-z0-9.-]+\\?" already exists/,
  credentials:
    /\bUnauthorized\b|provide credentials|x509:|tls: (failed to verify|bad certificate|expired certificate|certificate required)/,
  unreachable:
    /cluster unreachable|connection (refused|reset|lost)|no such host|no route to host|network is unreachable|i\/o timeout|handshake timeout|: (unexpected )?EOF\b|currently unable to handle the request|Client\.Timeout exceeded/i,
  transient:
    /etcdserver:|the object has been modified|stale GroupVersion discovery|retrieve the complete list of server APIs|context canceled/,
  /** These pass too, though Helm reports them in the words of a permanent failure. */
  disguised: /\/openapi\/v[23]|failed to download openapi|status unknown for quota|not yet ready to handle request/,
  serverTrouble: /does not answer|HTTP status 5/,
  forbidden: /is forbidden/,
  lacksRight: /cannot (create|patch|delete|update|list|get|watch) resource/,
  storageQuery: /failed to query with labels/,
  unserved: /no matches for kind \\?"(\w+)\\?"(?: in version \\?"([\w./-]+))?/,
  webhook: /(?:failed calling webhook|conversion webhook for) \\?"?([\w./-]*)/,
  webhookService: /Post \\?"?https:\/\/([a-z0-9-]+)\.([a-z0-9-]+)\.svc\b/,
  locked: /another operation \(install\/upgrade\/rollback\) is in progress|Unlocked Helm release/,
  test: /^Helm test failed/,
  running: /^Running '([\w ]+)' action/,
  drift: /correcting cluster drift/,
  /** As in "Deployment/apps/web", among what Helm waited for. */
  awaitedKind: /\b[A-Z][a-z][A-Za-z]*\/(?=[a-z0-9./-]*( status:| not ready| …|$))/g,

  uninstallInterrupted: /has no deployed releases|status 'uninstalling'/,
  nameInUse: /cannot re-?use a name that is still in use/,
  removedApi:
    /current release manifest contains removed kubernetes api|build kubernetes objects from (the )?current release manifest/i,
  tooLarge:
    /Secret \\?"sh\.helm\.release[\w.-]*\\?" is invalid(?=.*Too long)|data: Too long|request entity too large|etcdserver: request is too large/is,
  tooLong: /Too long/i,
  storageNamespaceMissing: /failed to create: namespaces \\?"[a-z0-9-]+\\?" not found/,
  immutable:
    /is immutable|updates to statefulset spec for fields other than|may not change once set|cannot change roleRef|may not be changed/i,
  ownership:
    /invalid ownership metadata|exists and cannot be imported|contains? a resource that already exists|Apply failed with \d+ conflict/,
  optionsConflict: /cannot use [a-z -]+ and force replace|force replace together|invalid operation: cannot use/i,
  driftDryRun: /dry-run failed(?:, reason: | \()(?:Invalid|BadRequest)|dry-run failed(?=: failed to create typed)/,
  namespaceMissing: /namespaces \\?"([a-z0-9-]+)\\?" not found/,
  template:
    /values don't meet the specifications|executing \\?"[\w./-]+\\?" at <|execution error at|parse error (at|in|on)|error converting YAML|error validating|chart requires kubeVersion|field not declared in schema|failed to create typed (patch|live) object|managedFields must be nil|error while running post render|post-?render(er|ing)? (error|failed)|cannot unmarshal/i,
  refused: /denied (the )?request|is forbidden:|" is invalid:|namespaces \\?"[a-z0-9-]+\\?" not found/,

  dependency: /(?:dependency|unable to get) '([a-z0-9-]+\/[a-z0-9.-]+)'/,
  dependencyUnread: /unable to get/,
  readyExpr: /readyExpr/,
  notFound: /not found/,
  valuesReference: /(Secret|ConfigMap) chart values reference '[a-z0-9-]*\/([a-z0-9.-]+)'(?: with key '([\w.-]+)')?/,
  keyMissing: /missing key|does not contain/,

  artifactMissing: /artifact not found|Could not load chart/,
  sourceUnread: /could not get Source object|failed to get source/,
  rateLimit: /toomanyrequests|too many requests|rate limit(?!er)|status(?: code)?:? 429/i,
  chartLayer: /requires gzip-compressed body|gzip: invalid header|failed to (find|extract) layer|no layers found/,
  chartTooLarge:
    /larger than the maximum|exceeds? (the )?max(imum)? ?(download |chart |file )?size|exceeds '\d+' bytes/,
  registryRefuses: /\b40[13]\b|failed to authorize|unauthorized|denied|AuthenticationFailed|authentication required/i,
  chartNotFound:
    /InvalidChartReference|invalid chart reference|no chart (name|version) found|version matching|MANIFEST_UNKNOWN|NAME_UNKNOWN|no match found for semver|(?<=:[\w.+-]{1,128}): not found|(?<=… ): not found/i,
  chartInvalid:
    /MetadataPatchError|ValuesFilesError|values files merge error|VerificationError|verification error|URLInvalid|InvalidURL|could not parse reference|invalid (checksum|artifact) digest|unsupported digest|digest must be|improper constraint/i,
} as const;

/** A message cut down to its phrases. Every rule reads in it what it reads in the whole. */
export function redactedMessage(message: string): string {
  const spans = Object.values(ERROR_PATTERNS)
    .flatMap((phrase) => (phrase.global ? [...message.matchAll(phrase)] : [phrase.exec(message)]))
    .filter((match) => match !== null)
    .map(({ index, 0: text }) => ({ from: index, to: index + text.length }))
    .sort((a, b) => a.from - b.from);
  let [gist, end] = ["", 0];
  for (const { from, to } of spans) {
    if (to > end) gist += (from > end ? " … " : "") + message.slice(Math.max(from, end), to);
    end = Math.max(end, to);
  }
  return gist;
}
