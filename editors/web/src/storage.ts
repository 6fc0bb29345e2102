// Browser storage: drafts and preferences in `localStorage`, a tab's program in `sessionStorage`.
import { signal, type Signal } from "@preact/signals";

import { createProgram, type Program } from "./program";

const DRAFT_KEY_PREFIX = "funge.draft.";
const OPEN_PROGRAM_KEY = "funge.open";

export interface Draft extends Program {
  /** The time of the last write, in milliseconds since the epoch. */
  changed: number;
}

/** Takes a getter, because accessing `localStorage` throws where storage is disabled. */
function readJson(getStorage: () => Storage, key: string): Record<string, unknown> | undefined {
  try {
    const json = getStorage().getItem(key) ?? "null";
    return (JSON.parse(json) as Record<string, unknown>) ?? undefined;
  } catch {
    return undefined;
  }
}

/** Returns false if storage is full or disabled. */
function writeJson(getStorage: () => Storage, key: string, value: object): boolean {
  try {
    getStorage().setItem(key, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}

export function readDraft(key: string | undefined): Draft | undefined {
  const stored = key ? readJson(() => localStorage, key) : undefined;
  return stored && { ...createProgram(stored), draft: key, changed: Number(stored.changed) || 0 };
}

/** Returns false if storage is full or disabled. */
export function writeDraft(key: string, draft: Draft): boolean {
  return writeJson(() => localStorage, key, draft);
}

/** Sorted by descending `changed`. */
export function listDrafts(): Draft[] {
  try {
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(DRAFT_KEY_PREFIX));
    return keys.flatMap((key) => readDraft(key) ?? []).sort((a, b) => b.changed - a.changed);
  } catch {
    return [];
  }
}

export function createDraftKey(): string {
  return DRAFT_KEY_PREFIX + crypto.getRandomValues(new Uint32Array(2)).join("-");
}

export function deleteDraft(key: string): void {
  localStorage.removeItem(key);
}

/** Records the program that a reload of this tab opens. */
export function storeLastProgram(program: Program): void {
  const { draft } = program;
  writeJson(() => sessionStorage, OPEN_PROGRAM_KEY, draft ? { draft } : program);
}

/** The program that this tab had open, or else the latest draft. */
export function loadLastProgram(): Program | undefined {
  const stored = readJson(() => sessionStorage, OPEN_PROGRAM_KEY);
  const program = stored && createProgram(stored);
  return (program?.draft ? readDraft(program.draft) : program) ?? listDrafts()[0];
}

/** A setting that persists across visits. */
export function createPreference<T>(name: string, defaultValue: T): Signal<T> {
  const key = `funge.${name}`;
  const stored = readJson(() => localStorage, key)?.value;
  const setting = signal(typeof stored === typeof defaultValue ? (stored as T) : defaultValue);
  setting.subscribe((value) => void writeJson(() => localStorage, key, { value }));
  return setting;
}
