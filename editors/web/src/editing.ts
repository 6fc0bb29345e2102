// The open program, its cursor and selection, and undo. The grid model in Rust applies the edits.
import { batch, computed, signal } from "@preact/signals";

import { type Arrival, Editor, type Point, type EditorInput, type Rectangle } from "../pkg/funge";
import { Autosave } from "./autosave";
import { removeLinkFragment } from "./link";
import { clearNotice, runCommand, showNotice } from "./notice";
import {
  type Breakpoint,
  createProgram,
  MAX_TEXT_BYTES,
  type Program,
  SIZE_LIMIT_MESSAGE,
} from "./program";

/** The undo stack drops its oldest entries when their total text length exceeds this. */
const MAX_UNDO_CHARACTERS = 64 << 20;
/** Shorter texts count as this long, which limits the entry count. */
const MIN_UNDO_ENTRY_CHARACTERS = 1 << 15;

/** How an edit that moves cells moves the breakpoints on them. */
export interface BreakpointMapping {
  apply(breakpoints: Breakpoint[]): Breakpoint[];
  revert(breakpoints: Breakpoint[]): Breakpoint[];
}

interface HistoryEntry {
  text: string;
  mapping?: BreakpointMapping;
}

export const program = signal(createProgram({}));
export const text = computed(() => program.value.text);
export const dialect = computed(() => program.value.dialect);
export const breakpoints = computed(() => program.value.breakpoints);
/** Counts the programs that have been opened. */
export const openCount = signal(0);

let editor = new Editor(text.value, dialect.value);
export const caret = signal(editor.getCaret());
export const extent = signal(editor.getExtent());
export const selection = computed(
  () => caret.value.selection ?? { ...caret.value.point, width: 1, height: 1 },
);
const arrivalRequestCount = signal(0);
/** Changes when another cell or rectangle is selected, or the cursor needs a new `Arrival`. */
export const selectionKey = computed(() =>
  JSON.stringify([selection.value, caret.value.point, arrivalRequestCount.value]),
);
export const undoStack = signal<HistoryEntry[]>([]);
export const redoStack = signal<HistoryEntry[]>([]);

export const autosave = new Autosave(program, applyExternalChange);

/** Returns false if the user has chosen to keep changes that could not be stored. */
export function openProgram(next: Program): boolean {
  if (!autosave.confirmClose()) return false;
  batch(() => {
    editor.free();
    editor = new Editor(next.text, next.dialect);
    program.value = next;
    [undoStack.value, redoStack.value] = [[], []];
    openCount.value++;
    publishEditorState();
  });
  autosave.reset();
  return true;
}

/** Changes `fields` of the program, which thereby becomes a draft and stops being its link. */
export function updateProgram(fields: Partial<Program>): void {
  program.value = { ...program.value, ...fields };
  removeLinkFragment();
  autosave.scheduleWrite();
}

export function setDialect(name: string): void {
  clearNotice();
  editor.setDialect(name);
  updateProgram({ dialect: name });
  publishEditorState();
}

export function getGlyphs(viewport: Rectangle): Uint32Array {
  return editor.getGlyphs(viewport);
}

export function setArrival(arrival: Arrival): void {
  editor.setArrival(arrival);
  caret.value = editor.getCaret();
}

export function applyInput(input: EditorInput): void {
  applyEdit(() => editor.applyInput(input));
}

export function moveCursor({ x, y }: Point, isSelecting = false): void {
  applyInput(isSelecting ? { selectTo: { x, y } } : { moveTo: { x, y } });
}

export function typeText(characters: string): void {
  batch(() => [...characters].forEach((character) => applyInput({ character })));
}

export function copySelection(): string {
  return editor.copySelection();
}

export function pasteText(clipboardText: string): void {
  if (clipboardText.length > MAX_TEXT_BYTES) showNotice(`Cannot paste: ${SIZE_LIMIT_MESSAGE}`);
  // A clipboard without text, such as an image, must not clear the selection.
  else if (clipboardText) applyInput({ paste: clipboardText.replace(/^\ufeff/, "") });
}

export function replaceText(next: string, mapping?: BreakpointMapping): void {
  applyEdit(() => editor.setText(next, "edit"), mapping);
}

export function toggleBreakpoint(point: Point = caret.value.point): void {
  const otherBreakpoints = breakpoints.value.filter((it) => !isSamePoint(it, point));
  updateProgram({
    breakpoints:
      otherBreakpoints.length < breakpoints.value.length
        ? otherBreakpoints
        : [...otherBreakpoints, point],
  });
}

export const undo = (): void => restoreEntry("undo");
export const redo = (): void => restoreEntry("redo");

export function isSamePoint(a: Point, b: Point): boolean {
  return a.x === b.x && a.y === b.y;
}

export function containsPoint({ x, y, width, height }: Rectangle, point: Point): boolean {
  return point.x >= x && point.x < x + width && point.y >= y && point.y < y + height;
}

function applyEdit(action: () => unknown, mapping?: BreakpointMapping): void {
  runCommand("Cannot edit", () => {
    const entry = { text: text.value, mapping };
    action();
    const newText = editor.getText();
    if (newText.length > MAX_TEXT_BYTES) {
      editor.setText(entry.text, "undo");
      throw new Error(SIZE_LIMIT_MESSAGE);
    }
    batch(() => {
      if (newText !== entry.text) {
        const entryLength = Math.max(entry.text.length, MIN_UNDO_ENTRY_CHARACTERS);
        const maxEntryCount = Math.floor(MAX_UNDO_CHARACTERS / entryLength);
        undoStack.value = [...undoStack.value.slice(-maxEntryCount), entry];
        redoStack.value = [];
        const moved = mapping?.apply(breakpoints.value);
        updateProgram({ text: newText, breakpoints: moved ?? breakpoints.value });
      }
      publishEditorState();
    });
  });
}

function restoreEntry(direction: "undo" | "redo"): void {
  const isUndo = direction === "undo";
  const [source, target] = isUndo ? [undoStack, redoStack] : [redoStack, undoStack];
  const entry = source.value.at(-1);
  if (!entry) return;
  clearNotice();
  batch(() => {
    target.value = [...target.value, { ...entry, text: text.value }];
    source.value = source.value.slice(0, -1);
    editor.setText(entry.text, direction);
    const moved = entry.mapping?.[isUndo ? "revert" : "apply"](breakpoints.value);
    updateProgram({ text: entry.text, breakpoints: moved ?? breakpoints.value });
    publishEditorState();
  });
}

/** Keeps the cursor. Clears the history, whose entries would revert the other tab's edits. */
function applyExternalChange(next: Program): void {
  batch(() => {
    editor.setDialect(next.dialect);
    if (next.text !== text.value) {
      editor.setText(next.text, "edit");
      [undoStack.value, redoStack.value] = [[], []];
    }
    program.value = next;
    publishEditorState();
  });
}

function publishEditorState(): void {
  [caret.value, extent.value] = [editor.getCaret(), editor.getExtent()];
  if (caret.value.needsArrival) arrivalRequestCount.value++;
}
