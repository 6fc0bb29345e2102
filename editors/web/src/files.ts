// Opens a file as a program, and downloads a program as a file.
import { getFileDialect, needsDialectDirective } from "../pkg/funge";
import { decodeText, encodeText } from "./encoding";
import { showNotice } from "./notice";
import {
  createProgram,
  DIALECTS,
  MAX_TEXT_BYTES,
  parsePath,
  type Program,
  SIZE_LIMIT_MESSAGE,
} from "./program";
import type { Checker } from "./workers/checker";
import { connectWorker } from "./workers/spawn";

/** The download does not wait longer than this for the proof that a directive is safe to add. */
const DIRECTIVE_TIMEOUT_MS = 20_000;

export async function readFile(file: File): Promise<Program> {
  if (file.size > MAX_TEXT_BYTES) throw new Error(SIZE_LIMIT_MESSAGE);
  const bytes = new Uint8Array(await file.arrayBuffer());
  return createProgram({ ...parsePath(file.name), ...decodeText(bytes) });
}

export async function saveFile(program: Program): Promise<void> {
  const { dialect, encoding } = program;
  const fileName = getFileName(program);
  let { text } = program;
  if (needsDialectDirective(fileName, text, dialect)) {
    const extendedText = await addDialectDirective(program);
    text = extendedText ?? text;
    showNotice(
      extendedText
        ? `Added “funge: dialect=${dialect}” to ${fileName}, since no extension selects that dialect.`
        : `${fileName} does not record its dialect: a directive might change its behaviour. ` +
            `Select ${dialect} when you open or run it.`,
    );
  }
  const link = document.createElement("a");
  link.download = fileName;
  link.href = URL.createObjectURL(
    new Blob([encodeText(text, encoding)], { type: "application/octet-stream" }),
  );
  link.click();
  URL.revokeObjectURL(link.href);
}

/** Prefers an extension typed in `name`, then the opened file's, if it matches the dialect. */
function getFileName({ name, extension, dialect }: Program): string {
  const defaultExtension = DIALECTS.find((it) => it.name === dialect)?.extension;
  const hasExtension = getFileDialect(name) !== undefined;
  const stem = (hasExtension ? name.replace(/\.\w+$/, "") : name.trim()) || "untitled";
  const defaultName = `${stem}.${defaultExtension}`;
  const matchesDialect = (it: string): boolean =>
    getFileDialect(it) === getFileDialect(defaultName);
  return [name, `${stem}.${extension}`].find(matchesDialect) ?? defaultName;
}

/** Runs in its own worker, so that the analysis cannot block the page or be cancelled by an edit. */
async function addDialectDirective({ text, dialect }: Program): Promise<string | undefined> {
  const worker = connectWorker<Checker>(
    new Worker(new URL("./workers/checker.ts", import.meta.url), { type: "module" }),
  );
  const timeout = new Promise<undefined>((resolve) => setTimeout(resolve, DIRECTIVE_TIMEOUT_MS));
  // A failed analysis must not prevent the download.
  const result = worker.remote.addDialectDirective(text, dialect).catch(() => undefined);
  return Promise.race([result, timeout]).finally(() => worker.terminate());
}
