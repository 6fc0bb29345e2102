// The crates' messages refer to command-line flags and files, which the page does not have. This
// module rewrites those references to the page's menu, directives and fixes.
import type { Finding } from "../pkg/funge";
import { DIALECTS } from "./program";

type Replacer = (match: string, ...groups: string[]) => string;

const PERMISSIONS: Record<string, string> = {
  read: "read files",
  write: "write files",
  exec: "run commands",
  net: "use the network",
  env: "read the environment",
};

function describeDialect(name: string): string {
  return `the dialect “${DIALECTS.find((it) => it.name === name)?.label ?? name}”`;
}

/** Applied in order, so a phrase precedes any flag that it contains. */
const REPLACEMENTS: [RegExp, Replacer][] = [
  [
    /(?:rename it to `\.\w+`, )?pass `--dialect ([\w-]+)`/g,
    (_, it) => `choose ${describeDialect(it)}`,
  ],
  [/, with `--dialect` or in funge\.toml/g, () => ""],
  [/--dialect ([\w-]+)/g, (_, name) => describeDialect(name)],
  [/a larger --playfield/g, () => "a larger playfield in a `funge: playfield=WxH` directive"],
  [
    /--(cell|word|number-line-end) (\w+)/g,
    (_, key, value) => `the directive \`funge: ${key}=${value}\``,
  ],
  [/run it with `funge run/g, () => "save it and run it in a terminal with `funge run"],
  [
    /([Nn]eeds) `?--allow-(\w+)`?/g,
    (_, verb, name) => `${verb} permission to ${PERMISSIONS[name]}, which the playground lacks`,
  ],
  [/a run with `--seed \d+` and the input/g, () => "a run with the input"],
  [/a run with `--seed \d+`/g, () => "some run"],
  [/`funge check --fix[^`]*`/g, () => "the fix under “This cell”"],
  [/`funge check`/g, () => "the Findings panel"],
  [/, or `dialect = "[\w-]+"` in funge\.toml/g, () => ""],
  [
    /rename it to `\.b`, or list it under `exclude` in funge\.toml/g,
    () => "use a Brainfuck interpreter",
  ],
  [/, and funge\.toml needs a path: save the program as a file/g, () => ""],
];

export function adaptMessage(message: string): string {
  return REPLACEMENTS.reduce((text, [pattern, replace]) => text.replace(pattern, replace), message);
}

export function adaptFinding(finding: Finding): Finding {
  const { message, details } = finding;
  return { ...finding, message: adaptMessage(message), details: details.map(adaptMessage) };
}
