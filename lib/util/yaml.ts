// Reads and writes YAML as kubectl and Helm do, within limits of size and depth.
import {
  Composer,
  type CST,
  type Document,
  Lexer,
  LineCounter,
  Parser,
  type ScalarTag,
  stringify,
  type Tags,
} from "yaml";
import { messageOf } from "./strings.ts";

const MAX_ALIASES = 1000;
const MAX_NESTING = 256;
/** Words, punctuation and runs of space. Each costs the parser some hundred bytes. */
const MAX_TOKENS = 5_000_000;
/** For what a tenant can have a function parse at every reconcile. */
export const FEW_TOKENS = 200_000;

export class YamlError extends Error {}

export interface YamlDocument {
  data: unknown;
  /** The line of the field at this path, or of its nearest parent. */
  lineOf(path: readonly PropertyKey[]): number;
}

const NUMBER_TAGS = ["tag:yaml.org,2002:int", "tag:yaml.org,2002:float"];
const GO_NUMBER = /^[-+]?(0x[\da-fA-F_]+|0o[0-7_]+|0b[01_]+|(\.\d[\d_]*|\d[\d_]*(\.[\d_]*)?)([eE][-+]?\d+)?)$/;

const goNumber: ScalarTag = {
  tag: "tag:yaml.org,2002:float",
  default: true,
  test: GO_NUMBER,
  resolve(text) {
    const digits = text.replace(/^[-+]|_/g, "").replace(/^0(?=[0-7]+$)/, "0o");
    const number = Number(digits) * (text.startsWith("-") ? -1 : 1);
    return Number.isFinite(number) ? number : text;
  },
};

/** Go's YAML, which kubectl and Helm use, is 1.1 with its own numbers and with no dates or base 60. */
function goTags(tags: Tags): Tags {
  const kept = tags.filter((tag) => typeof tag === "string" || !/:(timestamp|float)$/.test(tag.tag));
  const decimal = kept.filter((tag) => typeof tag === "string" || !NUMBER_TAGS.includes(tag.tag) || !tag.format);
  return [goNumber, ...decimal];
}

/** Parses as kubectl and Helm do. Empty documents are left out. */
export function parseYaml(text: string, { maxTokens = MAX_TOKENS } = {}): YamlDocument[] {
  const lineCounter = new LineCounter();
  const options = { version: "1.1", customTags: goTags, prettyErrors: false, logLevel: "error" } as const;
  return [...new Composer(options).compose(tokensOf(text.replace(/\r\n?/g, "\n"), lineCounter, maxTokens))]
    .map((document) => ({
      data: dataOf(document, lineCounter),
      lineOf: (path: readonly PropertyKey[]) => lineCounter.linePos(offsetOf(document, path)).line,
    }))
    .filter(({ data }) => data !== null);
}

/** The limits are checked as it reads, since the tree of an input past them would fill the memory. */
function* tokensOf(text: string, lines: LineCounter, maxTokens: number): Generator<CST.Token> {
  const parser = new Parser(lines.addNewLine);
  const refuse = (why: string): YamlError => new YamlError(`line ${lines.lineStarts.length}: ${why}`);
  let count = 0;
  lines.addNewLine(0);
  for (const lexeme of new Lexer().lex(text)) {
    yield* parser.next(lexeme);
    if (parser.stack.length > MAX_NESTING) throw refuse(`it is nested more than ${MAX_NESTING} deep`);
    if (++count > maxTokens) throw refuse(`it has more than ${maxTokens} tokens`);
  }
  yield* parser.end();
}

function dataOf(document: Document.Parsed, lines: LineCounter): unknown {
  const [error] = document.errors;
  if (error) throw new YamlError(`line ${lines.linePos(error.pos[0]).line}: ${error.message}`);
  try {
    return document.toJS({ maxAliasCount: MAX_ALIASES });
  } catch (cause) {
    throw new YamlError(`line ${lines.linePos(document.range[0]).line}: ${messageOf(cause)}`);
  }
}

function offsetOf(document: Document.Parsed, path: readonly PropertyKey[]): number {
  const node = document.getIn(path, true) as { range?: number[] } | undefined;
  return node?.range?.[0] ?? (path.length > 0 ? offsetOf(document, path.slice(0, -1)) : 0);
}

/** Quotes whatever either YAML version would take for something other than a string. */
export function printYaml(documents: readonly unknown[]): string {
  const options = { compat: "yaml-1.1", aliasDuplicateObjects: false, lineWidth: 0 } as const;
  return documents.map((each) => stringify(each, options)).join("---\n");
}
