// A program with its stored settings, and the bundled examples.
import { getFileDialect, listDialects, type Point } from "../pkg/funge";
import { type Encoding, ENCODINGS } from "./encoding";
import "./workers/spawn";

export const MAX_TEXT_BYTES = 4 << 20;
export const SIZE_LIMIT_MESSAGE = `the playground takes programs of up to ${MAX_TEXT_BYTES >> 20} MiB`;
export const DIALECTS = listDialects();

export interface Breakpoint extends Point {
  condition?: string;
}

export interface Program {
  name: string;
  text: string;
  dialect: string;
  input: string;
  breakpoints: Breakpoint[];
  /** Console commands that set breakpoints and watchpoints, such as `watch total`. */
  breakpointCommands: string[];
  /** The extension of the opened file, without the dot. Empty if there was none. */
  extension: string;
  encoding: Encoding;
  /** The storage key of the draft, which is assigned at the first change. */
  draft?: string;
}

/** Replaces missing and mistyped fields with defaults, since links and storage are untrusted. */
export function createProgram(fields: Partial<Record<keyof Program, unknown>>): Program {
  return {
    name: parseString(fields.name) || "untitled",
    text: parseString(fields.text).replace(/^\ufeff/, ""),
    dialect: (DIALECTS.find(({ name }) => name === fields.dialect) ?? DIALECTS[0])?.name ?? "",
    input: parseString(fields.input),
    breakpoints: parseArray(fields.breakpoints).flatMap((it) => parseBreakpoint(it) ?? []),
    breakpointCommands: parseArray(fields.breakpointCommands).map(parseString).filter(Boolean),
    extension: parseString(fields.extension),
    encoding: ENCODINGS.find((name) => name === fields.encoding) ?? "utf-8",
    draft: parseString(fields.draft) || undefined,
  };
}

/** The name, extension and dialect that `path` implies. */
export function parsePath(path: string): { name: string; extension?: string; dialect?: string } {
  const [, name = "", extension] = /([^/]*?)(?:\.(\w+))?$/.exec(path) ?? [];
  return { name, extension, dialect: getFileDialect(path) };
}

const EXAMPLE_FILES = import.meta.glob<string>("../../../examples/**/*.{bf,b98,in}", {
  query: "?raw",
  import: "default",
  eager: true,
});

export const EXAMPLES = Object.entries(EXAMPLE_FILES)
  .filter(([path]) => getFileDialect(path))
  .map(([path, text]) =>
    createProgram({
      ...parsePath(path),
      text,
      input: EXAMPLE_FILES[path.replace(/\.\w+$/, ".in")],
    }),
  )
  .sort((a, b) => a.name.localeCompare(b.name));

function parseString(value: unknown): string {
  return typeof value === "string" ? value : "";
}

function parseArray(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

function parseBreakpoint(value: unknown): Breakpoint | undefined {
  const { x, y, condition } = (value ?? {}) as Breakpoint;
  if (!Number.isInteger(x) || !Number.isInteger(y)) return undefined;
  return typeof condition === "string" ? { x, y, condition } : { x, y };
}
