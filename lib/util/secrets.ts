// Tells a credential by its shape, where no key names it.

const URL_IN_TEXT = /\b([a-z][a-z0-9+.-]{0,15}:\/\/)([^\s/"'@]*@)?([^\s/?#"']*)([^\s?#"']*)(\?[^\s#"']*)?/gi;

/** A word that no person would have chosen: long, and mixing digits with letters, or one case with the other. */
function isRandom(word: string): boolean {
  return word.length >= 20 || (word.length >= 8 && (/\d/.test(word) || /[a-z][A-Z].*[a-z][A-Z]/.test(word)));
}

/** The text, with each URL's user, query and token-like path segments left out. */
export function withoutUrlSecrets(text: string): string {
  if (!text.includes("://")) return text;
  return text.replace(URL_IN_TEXT, (_url, scheme, user, host, path: string, query) => {
    const segments = path.split("/").map((segment) => (segment.split(/[-_.:]/).some(isRandom) ? "***" : segment));
    return `${scheme}${user ? "***@" : ""}${host}${segments.join("/")}${query ? "?***" : ""}`;
  });
}

const SECRET_SHAPES = [
  /PRIVATE KEY|\n/,
  /(pass\w{0,6}|pwd|token|secret|key|sig\w{0,6})("?\s?[=:]\s?\S|\s+\S{6})/i,
  /\b(bearer|basic)\s+\S{6}|authorization\s?[:=]/i,
  // A DSN with no scheme, as in user:password@tcp(host).
  /^[^\s:/@]+:[^\s@]+@(?!sha\d)\w/,
  /\beyJ[\w-]{8}|\b(AKIA|ASIA)[A-Z0-9]{12}|\b(gh[pousr]_|github_pat_|glpat-|xox[a-z]-|[sr]k[-_](live|test|proj))\S{8}/,
];

export function looksSecret(text: string): boolean {
  const isKey = (word: string): boolean =>
    word.length >= 20 && [/\d/, /[a-z]/, /[A-Z]/].every((each) => each.test(word));
  return (
    SECRET_SHAPES.some((shape) => shape.test(text)) ||
    withoutUrlSecrets(text) !== text ||
    text.split(/[^A-Za-z0-9+]/).some(isKey)
  );
}
