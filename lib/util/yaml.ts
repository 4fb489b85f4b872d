// Reads and writes YAML as kubectl and Helm do, within limits of size and depth.
import {
  Composer,
  type CST,
  type Document,
  isAlias,
  isMap,
  isScalar,
  Lexer,
  LineCounter,
  Parser,
  parseDocument,
  type Scalar,
  type ScalarTag,
  stringify,
  type Tags,
  visit,
  type YAMLMap,
} from "yaml";
import { messageOf } from "./strings.ts";

const MAX_ALIASES = 1000;
const MAX_NESTING = 256;
/** Words, punctuation and runs of space. Each costs the parser some hundred bytes. */
const MAX_TOKENS = 5_000_000;
const MAX_DOCUMENT_TOKENS = 1_000_000;
/** The parser looks through all of a document's anchors and aliases for each alias. */
const MAX_ANCHORS_AND_ALIASES = 10_000;
/** For what a tenant can have a function parse at every reconcile. */
export const FEW_TOKENS = 200_000;

export class YamlError extends Error {}

export interface YamlDocument {
  data: unknown;
  /** The line of the field at this path, or of its nearest parent. */
  lineOf(path: readonly PropertyKey[]): number;
  /** The unquoted numbers that lose a final zero, as a version 1.10 would. */
  clipped: { line: number; text: string }[];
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

/** The parser's own check for repeated keys takes quadratic time. */
const OPTIONS = {
  version: "1.1",
  customTags: goTags,
  prettyErrors: false,
  logLevel: "error",
  uniqueKeys: false,
} as const;

/** Parses as kubectl and Helm do, in linear time. Empty documents are left out. */
export function parseYaml(given: string, { maxTokens = MAX_TOKENS } = {}): YamlDocument[] {
  const [text, lines] = [given.replace(/\r\n?/g, "\n"), new LineCounter()];
  // A document's tree is a hundred times its text. So none is kept, and the one that an error is in is parsed again.
  let again: { start: number; document: Document.Parsed } | undefined;
  const lineIn =
    (start: number, end: number) =>
    (path: readonly PropertyKey[]): number => {
      if (again?.start !== start) again = { start, document: parseDocument(text.slice(start, end), OPTIONS) };
      return lines.linePos(start + offsetOf(again.document, path)).line;
    };
  const documents: YamlDocument[] = [];
  let start = 0;
  for (const document of new Composer(OPTIONS).compose(tokensOf(text, lines, maxTokens))) {
    documents.push({ ...dataOf(document, lines), lineOf: lineIn(start, document.range[2]) });
    start = document.range[2];
  }
  return documents.filter(({ data }) => data !== null);
}

/** The limits are checked as it reads, since the tree of an input past them would fill the memory. */
function* tokensOf(text: string, lines: LineCounter, maxTokens: number): Generator<CST.Token> {
  const parser = new Parser(lines.addNewLine);
  const refuse = (why: string): YamlError => new YamlError(`line ${lines.lineStarts.length}: ${why}`);
  let [count, inDocument] = [0, 0];
  lines.addNewLine(0);
  for (const lexeme of new Lexer().lex(text)) {
    for (const token of parser.next(lexeme)) {
      if (token.type === "document") inDocument = 0;
      yield token;
    }
    if (parser.stack.length > MAX_NESTING) throw refuse(`it is nested more than ${MAX_NESTING} deep`);
    if (++count > maxTokens) throw refuse(`it has more than ${maxTokens} tokens`);
    if (++inDocument > MAX_DOCUMENT_TOKENS)
      throw refuse(`one document has more than ${MAX_DOCUMENT_TOKENS} tokens: split it with ---`);
  }
  yield* parser.end();
}

function dataOf(document: Document.Parsed, lines: LineCounter): Pick<YamlDocument, "data" | "clipped"> {
  const clipped: YamlDocument["clipped"] = [];
  const refuse = (offset: number, why: string): YamlError =>
    new YamlError(`line ${lines.linePos(offset).line}: ${why}`);
  const [error] = document.errors;
  if (error) throw refuse(error.pos[0], error.message);
  let references = 0;
  visit(document, {
    Scalar(_key, { value, source = "", range, anchor }) {
      references += Number(!!anchor);
      if (typeof value === "number" && /^\d+\.\d+0$/.test(source))
        clipped.push({ line: lines.linePos(range?.[0] ?? 0).line, text: source });
    },
    Node(_key, node) {
      if ((isAlias(node) || node.anchor) && ++references > MAX_ANCHORS_AND_ALIASES)
        throw refuse(node.range?.[0] ?? 0, `one document has more than ${MAX_ANCHORS_AND_ALIASES} anchors and aliases`);
      const repeated = isMap(node) && repeatedKey(node);
      if (repeated) throw refuse(repeated.range?.[0] ?? 0, "Map keys must be unique");
    },
  });
  try {
    return { data: document.toJS({ maxAliasCount: MAX_ALIASES }), clipped };
  } catch (cause) {
    throw refuse(document.range[0], messageOf(cause));
  }
}

function repeatedKey({ items }: YAMLMap): Scalar | undefined {
  const seen = new Set<unknown>();
  return items
    .map(({ key }) => key)
    .filter((key) => isScalar(key))
    .find(({ value }) => seen.size === seen.add(value).size);
}

function offsetOf(document: Document.Parsed, path: readonly PropertyKey[]): number {
  const node = document.getIn(path, true) as { range?: number[] } | undefined;
  return node?.range?.[0] ?? (path.length > 0 ? offsetOf(document, path.slice(0, -1)) : document.range[0]);
}

/** Quotes whatever either YAML version would take for something other than a string. */
export function printYaml(documents: readonly unknown[]): string {
  const options = { compat: "yaml-1.1", aliasDuplicateObjects: false, lineWidth: 0 } as const;
  return documents.map((each) => stringify(each, options)).join("---\n");
}
