// The property test of grid typing: a model of the grid, and seeded random inputs for a real editor.
//
// FUNGE_TYPING_SEEDS=FIRST-LAST and FUNGE_TYPING_STEPS=N select longer runs.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";

/**
 * What an editor displays. `cursor` and the corners of `selection` are `[x, y]`.
 * @typedef {{ text: string, cursor: number[], selection?: number[][], isProtected: boolean, status: string }} State
 * An input: `kind` is a method of `Model`, and `send` performs it in the editor.
 * @typedef {{ name: string, kind: string, argument?: any, isSave?: boolean, send: () => Promise<unknown> }} Input
 */

export const TIMEOUT_MS = Number(process.env.FUNGE_TIME_OUT ?? 120_000);
export const INITIAL_TEXT = "1234567v  a note\n\n@.+56  <\n89\n";
export const DELTAS = { east: [1, 0], west: [-1, 0], north: [0, -1], south: [0, 1] };
export const ARROW_KEYS = { east: "Right", west: "Left", north: "Up", south: "Down" };
export const CHARACTERS = "0123456789+*$>>v<^ ";

const TURNS = { ">": "east", "<": "west", "^": "north", v: "south" };
const [FIRST_SEED, LAST_SEED = FIRST_SEED] = (process.env.FUNGE_TYPING_SEEDS ?? "1-2")
  .split("-")
  .map(Number);
export const SEEDS = Array.from(
  { length: LAST_SEED - FIRST_SEED + 1 },
  (_, index) => FIRST_SEED + index,
);
const STEP_COUNT = Number(process.env.FUNGE_TYPING_STEPS ?? 100);

/** Retries `check` until it stops throwing. */
export async function waitUntil(check, intervalMs = 200) {
  for (const deadline = Date.now() + TIMEOUT_MS; ; await sleep(intervalMs)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/** A linear congruential generator. */
function createRandom(seed) {
  let state = Math.imul(seed, 0x9e3779b1);
  const pickIndex = (count) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * count);
  };
  return { pickIndex, pickItem: (items) => items[pickIndex(items.length)] };
}

const addVectors = ([x, y], [dx, dy]) => [x + dx, y + dy];

/**
 * Predicts the exact text, and the cursor where no analysis decides it. The direction and the
 * protection of the cursor are read from the editor, so they are checked to be displayed truly.
 */
class Model {
  text = INITIAL_TEXT;
  /** `undefined` after an input that may move the cursor to any cell. */
  cursor = [0, 0];
  anchor;
  clipboard = "";
  undoStack = [];
  redoStack = [];
  /** The states that Backspace restores, the latest last. */
  keyStack = [];

  /** @param {Input} input @param {State} state The editor's state before `input`. */
  applyInput({ kind, argument }, state) {
    if (this.cursorBeforeMove && `${this.cursorBeforeMove}` !== `${state.cursor}`) this.keyStack = [];
    this.cursorBeforeMove = undefined;
    this.cursor = state.cursor;
    this.state = state;
    const before = this.takeSnapshot();
    this[kind](argument);
    if (this.text === before.text || kind === "undoEdit" || kind === "redoEdit") return;
    this.undoStack.push({ before, after: this.takeSnapshot() });
    this.redoStack = [];
  }

  takeSnapshot() {
    return { text: this.text, cursor: this.cursor, keyStack: this.keyStack };
  }

  getCharacter([x, y]) {
    return this.text.split("\n")[y]?.[x] ?? " ";
  }

  getSelection() {
    if (!this.anchor || !this.cursor || `${this.anchor}` === `${this.cursor}`) return undefined;
    return [Math.min, Math.max].map((pick) =>
      [0, 1].map((axis) => pick(this.anchor[axis], this.cursor[axis])),
    );
  }

  writeRows([x, y], rows) {
    const lines = this.text.split("\n");
    rows.forEach((row, index) => {
      const line = lines[y + index] ?? "";
      lines[y + index] = (line.padEnd(x).slice(0, x) + row + line.slice(x + row.length)).trimEnd();
    });
    this.text = `${lines.join("\n").trimEnd()}\n`;
  }

  recordKey() {
    this.keyStack = [...this.keyStack, this.takeSnapshot()];
    this.anchor = undefined;
  }

  typeCharacter(character) {
    if (this.state.isProtected && character !== this.getCharacter(this.cursor)) return;
    this.recordKey();
    this.writeRows(this.cursor, [character]);
    this.advanceCursor();
  }

  passCell() {
    this.recordKey();
    this.advanceCursor();
  }

  advanceCursor() {
    const { status } = this.state;
    const turn = !status.includes("plain text") && TURNS[this.getCharacter(this.cursor)];
    // A status that shows a message has no direction.
    const delta = DELTAS[/^\w+/.exec(status)[0]] && DELTAS[turn || /^\w+/.exec(status)[0]];
    const next = delta && addVectors(this.cursor, delta);
    const mayWrap = !next || next.some((axis) => axis < 0) || next[0] >= 80 || next[1] >= 25;
    this.cursor = mayWrap ? undefined : next;
  }

  turnCursor() {
    this.recordKey();
    this.cursor = undefined;
  }

  toggleText() {
    this.recordKey();
  }

  deleteCells() {
    if (this.getSelection()) return this.pasteText("");
    this.recordKey();
    this.writeRows(this.cursor, [" "]);
  }

  revertKey() {
    if (this.getSelection()) return this.pasteText("");
    Object.assign(this, this.keyStack.at(-1), { anchor: undefined });
  }

  /** Tab, in a program without branches. */
  clearAnchor() {
    this.anchor = undefined;
  }

  moveTo(cell) {
    Object.assign(this, {
      cursor: cell.map((axis) => Math.max(axis, 0)),
      anchor: undefined,
      keyStack: [],
    });
  }

  moveBy(delta) {
    this.moveTo(addVectors(this.cursor, delta));
  }

  selectTo(cell) {
    const anchor = this.anchor ?? this.cursor;
    this.moveTo(cell);
    this.anchor = anchor;
  }

  selectBy(delta) {
    this.selectTo(addVectors(this.cursor, delta));
  }

  selectAll() {
    const lines = this.text.slice(0, -1).split("\n");
    this.moveTo([0, 0]);
    this.anchor = [Math.max(1, ...lines.map((line) => line.length)) - 1, lines.length - 1];
  }

  copyCells() {
    const [[left, top], [right, bottom]] = this.getSelection() ?? [this.cursor, this.cursor];
    const copyRow = (y) =>
      Array.from({ length: right - left + 1 }, (_, index) =>
        this.getCharacter([left + index, y]),
      ).join("");
    this.clipboard = Array.from({ length: bottom - top + 1 }, (_, index) =>
      copyRow(top + index),
    ).join("\n");
  }

  cutCells() {
    this.copyCells();
    this.deleteCells();
  }

  pasteText(text = this.clipboard) {
    const selection = this.getSelection();
    const corner = selection?.[0] ?? this.cursor;
    if (selection) {
      const [width, height] = [0, 1].map((axis) => selection[1][axis] - corner[axis] + 1);
      this.writeRows(corner, Array(height).fill(" ".repeat(width)));
    }
    this.writeRows(corner, text.split("\n"));
    this.moveTo(corner);
  }

  undoEdit() {
    const edit = this.undoStack.pop();
    if (edit) this.redoStack.push(edit);
    if (edit) Object.assign(this, edit.before, { anchor: undefined });
  }

  redoEdit() {
    const edit = this.redoStack.pop();
    if (edit) this.undoStack.push(edit);
    if (edit) Object.assign(this, edit.after, { anchor: undefined });
  }

  /** An editing command of the editor, which has to be reverted. */
  rejectChange() {}

  /** As `rejectChange`, but a command that finds nothing to edit may move the cursor instead. */
  rejectChangeOrMove() {
    this.cursorBeforeMove = this.cursor;
    this.cursor = undefined;
  }

  /** An input that changes neither the text nor the cursor. */
  keepState() {}
}

/**
 * Sends random inputs to an editor that is in grid typing at (0, 0) of `INITIAL_TEXT`.
 * @param {object} driver
 * @param {(random: ReturnType<typeof createRandom>, model: Model) => Input[]} driver.pickInputs
 * @param {() => Promise<State>} driver.readState
 * @param {() => Promise<unknown>} driver.waitForIdle Resolves once all earlier inputs are handled.
 * @param {() => string} driver.readFile
 */
export async function runRandomInputs(seed, { pickInputs, readState, waitForIdle, readFile }) {
  const [random, model, trace] = [createRandom(seed), new Model(), []];
  let state = await readState();
  async function checkState() {
    state = await readState();
    const { text, cursor, selection } = state;
    const expected = {
      text: model.text,
      cursor: model.cursor ?? cursor,
      selection: model.getSelection(),
    };
    assert.deepEqual({ text, cursor, selection }, expected);
  }
  while (trace.length < STEP_COUNT) {
    for (const input of pickInputs(random, model)) {
      trace.push(input.name);
      model.applyInput(input, state);
      try {
        await input.send();
        await waitUntil(checkState, 30);
        await waitForIdle();
        await waitUntil(checkState, 30);
        if (input.isSave) await waitUntil(() => assert.equal(readFile(), model.text), 10);
      } catch (cause) {
        throw new Error(`seed ${seed}, after: ${trace.join(" ")}\n${cause.message}`, { cause });
      }
    }
  }
}
