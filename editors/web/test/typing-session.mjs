// Sends inputs to the page, and asserts that each next state is one that the model allows.
import assert from "node:assert/strict";

import { getCellPosition } from "./browser.mjs";
import { clearRectangle, formatGrid, parseGrid, writeText } from "./grid-model.mjs";

/** Runs in the page. The `blur` event makes it write its draft. */
async function readPageState(initialText) {
  await new Promise(requestAnimationFrame);
  dispatchEvent(new Event("blur"));
  const { draft } = JSON.parse(sessionStorage["funge.open"]);
  const { point, selection, otherArm } = JSON.parse(document.querySelector("#keys").dataset.caret);
  return {
    text: draft ? JSON.parse(localStorage[draft]).text : initialText,
    point,
    selection,
    otherArm,
    notice: document.querySelector(".notice").textContent,
    hasFocus: document.activeElement.id === "keys",
  };
}

export class TypingSession {
  /** Each entry holds the states before and after an edit. */
  undoStack = [];
  redoStack = [];
  /** The states before the latest consecutive characters, which Backspace restores. */
  keyStack = [];
  log = [];

  constructor(tab, pickRandom, initialText) {
    Object.assign(this, { tab, pickRandom, initialText, page: tab.page });
  }

  get grid() {
    return parseGrid(this.state.text);
  }

  get rectangle() {
    return this.state.selection ?? { ...this.state.point, width: 1, height: 1 };
  }

  async readState() {
    this.state = await this.page.evaluate(readPageState, this.initialText);
    assert.ok(this.state.hasFocus, "the grid lost the focus");
    return this.state;
  }

  /** `input` is a key, or a function that performs the input named `description`. */
  async sendInput(input, description = input) {
    this.log.push(`${description} in ${JSON.stringify(this.state)}`);
    const [before, keyStack] = [this.state, this.keyStack];
    this.keyStack = [];
    await (typeof input === "string" ? this.page.keyboard.press(input) : input());
    return { before, keyStack, after: await this.readState() };
  }

  /** Asserts that the new text is one of the grids that `getGrids(after)` returns. */
  async checkEdit(getGrids, ...input) {
    const result = await this.sendInput(...input);
    const { before, after } = result;
    const [actual, expected] = [formatGrid(parseGrid(after.text)), getGrids(after).map(formatGrid)];
    if (!expected.includes(actual)) assert.equal(actual, expected[0]);
    if (after.text !== before.text) {
      this.undoStack.push([before, after]);
      this.redoStack = [];
    }
    return result;
  }

  /** Asserts that no byte of the text changes. */
  async checkNoEdit(...input) {
    const { before, after } = await this.sendInput(...input);
    assert.equal(after.text, before.text);
    return after;
  }

  async checkMove(target, isSelecting, ...input) {
    const { point } = this.state;
    const { x, y, width, height } = this.rectangle;
    const opposite = { x: 2 * x + width - 1 - point.x, y: 2 * y + height - 1 - point.y };
    const anchor = isSelecting ? opposite : target;
    const after = await this.checkNoEdit(...input);
    assert.deepEqual(after.point, target);
    assert.deepEqual(this.rectangle, {
      x: Math.min(anchor.x, target.x),
      y: Math.min(anchor.y, target.y),
      width: Math.abs(anchor.x - target.x) + 1,
      height: Math.abs(anchor.y - target.y) + 1,
    });
  }

  async checkCharacter(character, ...input) {
    const { grid } = this;
    const { point } = this.state;
    // Typed westwards, a multi-byte character ends at the cursor.
    const starts = [point.x, Math.max(point.x + 1 - Buffer.byteLength(character), 0)];
    const isRejected = ({ notice }) => notice.includes("did not overwrite");
    const getGrids = (after) =>
      isRejected(after) ? [grid] : starts.map((x) => writeText(grid, { ...point, x }, character));
    const { before, keyStack, after } = await this.checkEdit(getGrids, ...input);
    if (!isRejected(after)) this.keyStack = [...keyStack, before];
  }

  /** Asserts that `input` moves the top entry of `source` to `target`, and restores its state. */
  async checkHistory(source, target, stateIndex, input) {
    const entry = source.pop();
    if (!entry) return this.checkNoEdit(...input);
    target.push(entry);
    const { after } = await this.sendInput(...input);
    assert.deepEqual([after.text, after.point], [entry[stateIndex].text, entry[stateIndex].point]);
  }

  /** Backspace may change only the cell to which it moves the cursor, or multi-byte neighbours. */
  getBackspaceGrid(grid, { point, text }) {
    const [oldRow = [], newRow = []] = [grid[point.y], parseGrid(text)[point.y]];
    const [start, end] = [Math.max(point.x - 4, 0), point.x + 5];
    if (![oldRow, newRow].some((row) => row.slice(start, end).includes(""))) {
      return writeText(grid, point, newRow[point.x] ?? " ");
    }
    const getCell = (_, x) => (x >= start && x < end ? newRow : oldRow)[x] ?? " ";
    const row = Array.from({ length: Math.max(oldRow.length, end) }, getCell);
    return Object.assign([...grid], { [point.y]: row });
  }

  getPasteGrid(text) {
    const { grid, rectangle, state } = this;
    return writeText(state.selection ? clearRectangle(grid, rectangle) : grid, rectangle, text);
  }

  readClipboard() {
    return this.page.evaluate(() => navigator.clipboard.readText());
  }

  /** A mouse click on the button `name`, even if it is disabled. */
  getButtonInput(name) {
    const button = this.page.getByRole("button", { name, exact: true });
    return [() => button.click({ force: true }), `click ${name}`];
  }

  /** A random visible cell, with its position in the window. */
  async pickVisibleCell() {
    const [column, row] = [2 + this.pickRandom(12), 2 + this.pickRandom(4)];
    const { left, top, scrollLeft, scrollTop } = await this.page.evaluate(async () => {
      // Scrolling to the cursor takes one frame, and its event another.
      for (let frame = 0; frame < 2; frame++) await new Promise(requestAnimationFrame);
      const { scrollLeft, scrollTop } = document.querySelector(".scroller");
      const { left, top } = document.querySelector("canvas").getBoundingClientRect();
      return { left, top, scrollLeft, scrollTop };
    });
    const [origin, next] = [getCellPosition(0, 0), getCellPosition(1, 1)];
    const x = column + (Math.ceil(scrollLeft / (next.x - origin.x)) || -2);
    const y = row + (Math.ceil(scrollTop / (next.y - origin.y)) || -2);
    const position = getCellPosition(x, y);
    return [{ x, y }, [left + position.x - scrollLeft, top + position.y - scrollTop]];
  }
}
