// Random input sequences against a model. The invariant: an input changes only the cell under the
// cursor or the selected rectangle, and undo and redo restore earlier texts exactly.
// TYPING_SEED is the first seed, TYPING_RUNS the seed count, and TYPING_STEPS the actions per seed.
import assert from "node:assert/strict";

import { BROWSER_NAME } from "./browser.mjs";
import {
  clearRectangle,
  findCharacterEnd,
  findCharacterStart,
  formatGrid,
  parseGrid,
  readRectangle,
  writeText,
} from "./grid-model.mjs";
import { testInBrowser } from "./suite.mjs";
import { TypingSession } from "./typing-session.mjs";

const FIRST_SEED = Number(process.env.TYPING_SEED ?? 1);
const RUN_COUNT = Number(process.env.TYPING_RUNS ?? 3);
const STEP_COUNT = Number(process.env.TYPING_STEPS ?? 150);

const PROGRAMS = [
  ["loop.bf", '0"olleh">:#,_v\n  a comment\n@        .1  <\n'],
  ["mixed.b98", "1;é note;2v\r\n\n   v_ 3   <\r\n   @"],
  ["empty.bf", ""],
];
/** No instruction here reads input, whose prompt would take the focus. */
const CHARACTERS = [...'0123456789><^v><^v_|#";:,@ajxk '];
/** The text during a composition, and the committed text. An empty one cancels it. */
const COMPOSITIONS = [
  ["^", "^"],
  ["´", "é"],
  ["ni", "日"],
  ["^", ""],
];
const CLIPBOARD_TEXTS = ["12\n3\n", "é>\r\n v", "@", " "];
const MODIFIERS = ["Control", "Alt", "Shift", "Meta"];
const CHORD_KEYS = ["Backspace", "Delete", "Enter", "Insert", "Home", "End", ..."acvx"];
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** A linear congruential generator that picks an element of an array, or an index below a count. */
function createPicker(seed) {
  let state = Math.imul(seed, 0x9e3779b1);
  return (choices) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    const index = Math.floor((state / 2 ** 32) * (choices.length ?? choices));
    return choices.length ? choices[index] : index;
  };
}

const ACTIONS = {
  async typeCharacter(session) {
    const character = session.pickRandom(CHARACTERS);
    await session.checkCharacter(character, character);
  },
  async composeCharacter(session) {
    const [pendingText, text] = session.pickRandom(COMPOSITIONS);
    const client = await session.tab.context.newCDPSession(session.page);
    const composeText = (text) =>
      client.send("Input.imeSetComposition", { text, selectionStart: 0, selectionEnd: 0 });
    const commitText = () => client.send("Input.insertText", { text });
    await session.checkNoEdit(() => composeText(pendingText), `compose ${pendingText}`);
    if (text) await session.checkCharacter(text, commitText, `commit ${text}`);
    else await session.checkNoEdit(() => composeText(""), "cancel the composition");
    await client.detach();
  },
  async pressBackspace(session) {
    const { grid, state, keyStack } = session;
    const previous = keyStack.at(-1);
    const getGrid = (after) => {
      if (state.selection) return clearRectangle(grid, state.selection);
      return previous ? parseGrid(previous.text) : session.getBackspaceGrid(grid, after);
    };
    const { after } = await session.checkEdit((it) => [getGrid(it)], "Backspace");
    if (previous) assert.deepEqual(after.point, previous.point);
    session.keyStack = keyStack.slice(0, -1);
  },
  async pressDelete(session) {
    const expected = clearRectangle(session.grid, session.rectangle);
    await session.checkEdit(() => [expected], "Delete");
  },
  async pressArrow(session) {
    const [key, [deltaX, deltaY]] = session.pickRandom(Object.entries(ARROWS));
    const { x, y } = session.state.point;
    const row = session.grid[y];
    const column = [findCharacterStart(row, x) - 1, x, findCharacterEnd(row, x)][deltaX + 1];
    const target = { x: Math.max(column, 0), y: Math.max(y + deltaY, 0) };
    const prefix = session.pickRandom(["", "Shift+"]);
    await session.checkMove(target, prefix !== "", prefix + key);
  },
  async changeDirection(session) {
    const keys = ["Enter", "Insert", "Escape", ...Object.keys(ARROWS).map((it) => `Alt+${it}`)];
    const inputs = [...keys.map((key) => [key]), session.getButtonInput("Type south")];
    const input = session.pickRandom(inputs);
    await session.checkNoEdit(...(session.state.otherArm ? ["Tab"] : input));
  },
  async pressChord(session) {
    const modifiers = MODIFIERS.filter(() => session.pickRandom(3) === 0);
    const key = session.pickRandom([...CHORD_KEYS, ...Object.keys(ARROWS)]);
    const { grid, rectangle, state } = session;
    const pasteGrid = session.getPasteGrid(await session.readClipboard());
    const characters = key.length === 1 ? [key, key.toUpperCase()] : [];
    // Browsers differ in which chords edit. Each may type, delete, cut or paste, or do nothing.
    const getGrids = (after) => [
      grid,
      ...(/^(Backspace|Delete|x)$/.test(key) ? [clearRectangle(grid, rectangle)] : []),
      ...(key === "Backspace" ? [session.getBackspaceGrid(grid, after)] : []),
      ...(/^(Insert|v)$/.test(key) ? [pasteGrid] : []),
      ...characters.map((character) => writeText(grid, state.point, character)),
    ];
    await session.checkEdit(getGrids, [...modifiers, key].join("+"));
    // Ctrl+Enter starts a run, which would scroll the grid.
    if (key === "Enter") await session.checkNoEdit("Control+Shift+Enter");
  },
  async clickCell(session) {
    const { mouse, keyboard } = session.page;
    const [cell, position] = await session.pickVisibleCell();
    const isSelecting = session.pickRandom(3) === 0;
    if (isSelecting) await keyboard.down("Shift");
    await session.checkMove(cell, isSelecting, () => mouse.click(...position), "click");
    if (isSelecting) await keyboard.up("Shift");
  },
  async dragSelection(session) {
    const { mouse } = session.page;
    const [start, startPosition] = await session.pickVisibleCell();
    await mouse.move(...startPosition);
    await session.checkMove(start, false, () => mouse.down(), "mouse down");
    const [end, endPosition] = await session.pickVisibleCell();
    await session.checkMove(end, true, () => mouse.move(...endPosition), "drag");
    await mouse.up();
  },
  async selectAll(session) {
    await session.checkNoEdit("Control+a");
    assert.equal(formatGrid(clearRectangle(session.grid, session.rectangle)), "");
  },
  async copySelection(session) {
    const key = session.pickRandom(["Control+c", "Control+Insert", "Control+x", "Shift+Delete"]);
    const { grid, rectangle, state } = session;
    const row = grid[state.point.y];
    const expected = state.selection
      ? readRectangle(grid, rectangle)
      : (row?.[findCharacterStart(row, state.point.x)] ?? " ");
    const isCut = /x|Delete/.test(key);
    await session.checkEdit(() => [isCut ? clearRectangle(grid, rectangle) : grid], key);
    const normalizeText = (text) => formatGrid(parseGrid(text));
    assert.equal(normalizeText(await session.readClipboard()), normalizeText(expected));
  },
  async pasteText(session) {
    const text = session.pickRandom(CLIPBOARD_TEXTS);
    if (session.pickRandom(3) === 0) await session.tab.writeClipboard(text);
    const expected = session.getPasteGrid(await session.readClipboard());
    await session.checkEdit(() => [expected], session.pickRandom(["Control+v", "Shift+Insert"]));
  },
  async undoEdits(session) {
    const inputs = [["Control+z"], ["Control+z"], session.getButtonInput("Undo")];
    for (let count = session.pickRandom(3); count >= 0; count--) {
      const input = session.pickRandom(inputs);
      await session.checkHistory(session.undoStack, session.redoStack, 0, input);
    }
    if (session.pickRandom(2) === 0) await ACTIONS.redoEdit(session);
  },
  async redoEdit(session) {
    const inputs = [["Control+y"], ["Control+Shift+Z"], session.getButtonInput("Redo")];
    await session.checkHistory(session.redoStack, session.undoStack, 1, session.pickRandom(inputs));
  },
  async saveFile(session) {
    const expected = session.state.text;
    const checkFile = async () => assert.equal(await session.tab.getSavedText(), expected);
    await session.checkNoEdit(checkFile, "save");
  },
};

const WEIGHTS = {
  typeCharacter: 20,
  // WebDriver BiDi cannot drive an input method.
  composeCharacter: BROWSER_NAME === "chromium" ? 3 : 0,
  pressBackspace: 4,
  pressDelete: 2,
  pressArrow: 6,
  changeDirection: 4,
  pressChord: 8,
  clickCell: 4,
  dragSelection: 2,
  selectAll: 1,
  copySelection: 3,
  pasteText: 3,
  undoEdits: 3,
  redoEdit: 2,
  saveFile: 1,
};
const ACTION_NAMES = Object.entries(WEIGHTS).flatMap(([name, count]) => Array(count).fill(name));

for (let seed = FIRST_SEED; seed < FIRST_SEED + RUN_COUNT; seed++) {
  testInBrowser(`random input changes only the cursor's cells (seed ${seed})`, async (tab) => {
    const [name, text] = PROGRAMS[seed % PROGRAMS.length];
    await tab.openFile(name, text);
    await tab.writeClipboard(CLIPBOARD_TEXTS[0]);
    const session = new TypingSession(tab, createPicker(seed), text);
    await session.readState();
    try {
      for (let step = 0; step < STEP_COUNT; step++) {
        await ACTIONS[session.pickRandom(ACTION_NAMES)](session);
      }
    } catch (cause) {
      const inputs = session.log.slice(-5).join("\n");
      throw new Error(`The last inputs were:\n${inputs}\n${cause.message}`, { cause });
    }
  });
}
