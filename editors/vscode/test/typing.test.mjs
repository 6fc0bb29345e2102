// Grid typing in real VS Code, observed only through what it displays and saves.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, afterEach, before, test } from "node:test";

import {
  ARROW_KEYS,
  CHARACTERS,
  DELTAS,
  INITIAL_TEXT,
  runRandomInputs,
  SEEDS,
} from "../../typing-model.mjs";
import { startWorkbench, waitUntil } from "./workbench.mjs";

const FILES = {
  ...Object.fromEntries(SEEDS.map((seed) => [`seed${seed}_.bf`, INITIAL_TEXT])),
  "sessions.bf": "",
  "comment.bf": "v note\n>1234.@\n",
  "complete.bf": "1234567890.@\n",
  "navigate.bf": "123v\n45 6\n789@\n",
  "reload.bf": "1.@\n",
  "refactor.bf": "&2*.@\n",
  "all.bf": "1v\n 234\n @\n",
};
const COLOURS = {
  cursor: "rgb(0, 200, 0)",
  protected: "rgb(200, 0, 0)",
  selection: "rgb(0, 0, 200)",
};
const SETTINGS = {
  "editor.inlayHints.enabled": "off",
  "editor.hover.enabled": "off",
  "editor.lightbulb.enabled": "off",
  "editor.scrollBeyondLastLine": false,
  "funge.flowLines": false,
  "workbench.colorCustomizations": {
    "funge.gridCursorBackground": "#00c800",
    "funge.gridProtectedBackground": "#c80000",
    "editor.selectionBackground": "#0000c8",
  },
};
// The tab is pinned or unpinned once the queue of grid typing is empty.
const KEYBINDINGS = Object.entries({ f6: "pinEditor", f7: "unpinEditor" }).map(
  ([key, command]) => ({
    key,
    command: "runCommands",
    args: {
      commands: [
        { command: "funge.gridKey", args: { key: "text", text: "" } },
        `workbench.action.${command}`,
      ],
    },
  }),
);

const KEYS_BY_KIND = {
  passCell: ["Enter", "Shift+Enter"],
  revertKey: ["Backspace", "Shift+Backspace", "Control+Backspace"],
  deleteCells: ["Delete", "Control+Delete"],
  toggleText: ["Insert"],
  clearAnchor: ["Tab", "Shift+Tab"],
  selectAll: ["Control+a"],
  copyCells: ["Control+c", "Control+Insert"],
  cutCells: ["Control+x", "Shift+Delete"],
  pasteText: ["Control+v", "Shift+Insert"],
};
const EDITING_KEYS = [
  ...["Control+Enter", "Control+Shift+Enter", "Control+Shift+K", "Control+]", "Control+["],
  ...["Control+Shift+Alt+ArrowUp", "Control+Shift+Alt+ArrowDown"],
  ...["Alt+Backspace", "Control+Shift+Backspace", "Control+Alt+Backspace", "Shift+Alt+Backspace"],
  ...[
    "Alt+Delete",
    "Control+Shift+Delete",
    "Shift+Alt+Delete",
    "Control+Shift+Insert",
    "Alt+Insert",
  ],
];

let code, devtools;
before(async () => {
  const pageOptions = {
    permissions: ["clipboard-read", "clipboard-write"],
    viewport: { width: 1200, height: 900 },
  };
  code = await startWorkbench(process.env.FUNGE_VSIX, FILES, SETTINGS, pageOptions, KEYBINDINGS);
  devtools = await code.page.context().newCDPSession(code.page);
});
after(() => code?.stop());
afterEach(() => pressKeys("Escape"));

async function pressKeys(...keys) {
  for (const key of keys) await code.page.keyboard.press(key);
}

/** One consistent reading of the page. `grid` has the position of cell (0, 0) and the size of a cell. */
function readScreen() {
  return code.page.evaluate(() => {
    const editor = document.querySelector(".editor-instance .monaco-editor");
    const lines = editor.querySelector(".view-lines");
    const context = new OffscreenCanvas(1, 1).getContext("2d");
    context.font = `${lines.style.fontSize} ${lines.style.fontFamily}`;
    const { left, top } = lines.getBoundingClientRect();
    const [width, height] = [context.measureText("0").width, parseFloat(lines.style.lineHeight)];
    const boxes = [...editor.querySelectorAll(".view-overlays .cdr")].map((element) => {
      const box = element.getBoundingClientRect();
      return {
        colour: getComputedStyle(element).backgroundColor,
        x: Math.round((box.left - left) / width) | 0,
        y: Math.round((box.top - top) / height) | 0,
        length: Math.round(box.width / width),
      };
    });
    const rows = [...lines.children].sort((a, b) => a.offsetTop - b.offsetTop);
    return {
      grid: { left, top, width, height },
      boxes,
      text: rows.map((row) => row.textContent.replaceAll("\u00a0", " ")).join("\n"),
      status: /Grid:\s(.*)/.exec(document.querySelector("[id$='funge.grid']")?.textContent)?.[1],
      isPinned: !!document.querySelector(".tab.active.sticky"),
    };
  });
}

/** The text, and the cells that are painted in each of `COLOURS`. */
async function readState() {
  const { boxes, text, status } = await readScreen();
  const findCells = (colour) =>
    boxes
      .filter((box) => box.colour === colour)
      .flatMap(({ x, y, length }) => Array.from({ length }, (_, index) => [x + index, y]));
  const [protectedCells, selectedCells] = [COLOURS.protected, COLOURS.selection].map(findCells);
  const cursors = [...findCells(COLOURS.cursor), ...protectedCells];
  assert.equal(cursors.length, 1, `cursors: ${JSON.stringify(cursors)}`);
  const corners = [Math.min, Math.max].map((pick) =>
    [0, 1].map((axis) => pick(...selectedCells.map((cell) => cell[axis]))),
  );
  const area = (corners[1][0] - corners[0][0] + 1) * (corners[1][1] - corners[0][1] + 1);
  assert(
    selectedCells.length === 0 || selectedCells.length === area,
    `the selection is not a rectangle: ${JSON.stringify(selectedCells)}`,
  );
  return {
    text,
    cursor: cursors[0],
    selection: selectedCells.length > 0 ? corners : undefined,
    isProtected: protectedCells.length > 0,
    status,
  };
}

function waitForState(expected) {
  return waitUntil(async () => {
    const state = await readState();
    assert.deepEqual(state, { ...state, ...expected });
  }, 20);
}

const waitForText = (expected) =>
  waitUntil(async () => assert.equal((await code.readLines()).join("\n"), expected));

async function waitForIdle() {
  const { isPinned } = await readScreen();
  await pressKeys(isPinned ? "F7" : "F6");
  await waitUntil(async () => assert.notEqual((await readScreen()).isPinned, isPinned), 5);
  // Decorations are painted in the next frame.
  await code.page.evaluate(
    () => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve))),
  );
}

async function toggleTyping() {
  const status = code.page.locator(".statusbar-item", { hasText: "Grid:" });
  const state = (await status.count()) ? "detached" : "visible";
  await pressKeys("Control+Alt+g");
  await status.waitFor({ state });
}

async function startTyping(file) {
  await code.openFile(file);
  await code.waitForElement(".statusbar-item", "dialect 93");
  await toggleTyping();
  await waitForState({ cursor: [0, 0] });
}

async function moveMouse([x, y]) {
  const { left, top, width, height } = (await readScreen()).grid;
  await code.page.mouse.move(left + (x + 0.25) * width, top + (y + 0.5) * height);
}

async function clickCell(cell, modifier) {
  await moveMouse(cell);
  if (modifier) await code.page.keyboard.down(modifier);
  await code.page.mouse.down();
  await code.page.mouse.up();
  if (modifier) await code.page.keyboard.up(modifier);
}

/** Types `text` as a dead key or an input method does, after showing each of `drafts`. */
async function composeText(drafts, text) {
  for (const draft of drafts) {
    await devtools.send("Input.imeSetComposition", {
      text: draft,
      selectionStart: draft.length,
      selectionEnd: draft.length,
    });
  }
  await devtools.send("Input.insertText", { text });
}

async function acceptCompletion(label) {
  await pressKeys("Control+Space");
  await code.page
    .locator(".suggest-widget.visible")
    .getByText(label, { exact: true })
    .first()
    .click();
}

const readFile = (name) => readFileSync(join(code.directory, name), "utf8");
const createKeyInput = (name, kind, argument) => ({
  name,
  kind,
  argument,
  send: () => pressKeys(name),
});

function pickInputs({ pickIndex, pickItem }, model) {
  const direction = pickItem(Object.keys(DELTAS));
  const arrow = `Arrow${ARROW_KEYS[direction]}`;
  const character = pickItem(CHARACTERS);
  const kind = pickItem(Object.keys(KEYS_BY_KIND));
  const lines = model.text.split("\n");
  const y = pickIndex(Math.min(6, lines.length));
  const cell = [pickIndex(lines[y].length + 1), y];
  // A click on the editor's own cursor fires no event, and a second click on a cell selects a word.
  const canClick = model.cursor && Math.min(model.cursor[1], lines.length - 1) !== y;
  const createClickInput = (kind, modifier) =>
    canClick
      ? [{ name: `${kind}(${cell})`, kind, argument: cell, send: () => clickCell(cell, modifier) }]
      : [];
  return pickItem([
    ...Array(6).fill(() => [
      createKeyInput(character.replace(" ", "Space"), "typeCharacter", character),
    ]),
    ...Array(5).fill(() => [createKeyInput(pickItem(KEYS_BY_KIND[kind]), kind)]),
    ...Array(2).fill(() => [createKeyInput(`Shift+${arrow}`, "selectBy", DELTAS[direction])]),
    ...Array(2).fill(() => [createKeyInput(pickItem(EDITING_KEYS), "rejectChange")]),
    () => [createKeyInput(arrow, "moveBy", DELTAS[direction])],
    () => [createKeyInput(`Alt+${arrow}`, "turnCursor")],
    () => [createKeyInput("Control+z", "undoEdit")],
    () => [
      createKeyInput("Control+z", "undoEdit"),
      createKeyInput(pickItem(["Control+y", "Control+Shift+z"]), "redoEdit"),
    ],
    () => [{ ...createKeyInput("Control+s", "keepState"), isSave: true }],
    () => createClickInput("moveTo"),
    () => createClickInput("selectTo", "Shift"),
    () => [
      {
        name: `compose(${character})`,
        kind: "typeCharacter",
        argument: character,
        send: () => composeText(["^", "´"], character),
      },
    ],
    () => [
      {
        name: "complete(7)",
        kind: "typeCharacter",
        argument: "7",
        send: () => acceptCompletion("7"),
      },
    ],
  ])();
}

for (const seed of SEEDS) {
  test(`random inputs with seed ${seed} agree with the model`, async () => {
    await startTyping(`seed${seed}_.bf`);
    await code.page.evaluate(() => navigator.clipboard.writeText(""));
    await runRandomInputs(seed, {
      pickInputs,
      readState,
      waitForIdle,
      readFile: () => readFile(`seed${seed}_.bf`),
    });
  });
}

test("undo and redo cross sessions, and the cursor resumes in virtual space", async () => {
  await startTyping("sessions.bf");
  await code.page.keyboard.type("123v45");
  await waitForState({ text: "123v\n   4\n   5", cursor: [3, 3] });
  await code.waitForElement(".statusbar-item", /\(3, 3\)\s+dialect/);
  await toggleTyping();
  await toggleTyping();
  await waitForState({ cursor: [3, 3], status: "south" });
  await pressKeys(...Array(4).fill("Control+z"));
  await waitForState({ text: "12", cursor: [2, 0] });
  await pressKeys(...Array(4).fill("Control+y"));
  await waitForText("123v\n   4\n   5");
});

test("a comment is plain text, and code after a turn is protected", async () => {
  await startTyping("comment.bf");
  await clickCell([2, 0]);
  await waitForState({ cursor: [2, 0], status: "east, plain text" });
  await code.page.keyboard.type("a v");
  await pressKeys("Home", "ArrowDown", "ArrowRight");
  await code.page.keyboard.type("5<67");
  await waitForState({ text: "v a ve\n>5<34.@\n", cursor: [1, 1], isProtected: true });
  await code.waitForElement(".statusbar-item", "did not overwrite `5` at (1, 1)");
});

test("a completion replaces the typed digits, and is one undo step", async () => {
  await startTyping("complete.bf");
  await code.page.keyboard.type("1000");
  await waitForIdle();
  await acceptCompletion('8"}"*');
  await waitForState({ text: '8"}"*67890.@\n', cursor: [5, 0] });
  await toggleTyping();
  await pressKeys("Control+z");
  await waitForText("1000567890.@\n");
});

test("a drag selects a rectangle, and the editor's own moves are followed", async () => {
  await startTyping("navigate.bf");
  await moveMouse([1, 0]);
  await code.page.mouse.down();
  for (const cell of [
    [3, 1],
    [2, 2],
  ]) {
    await moveMouse(cell);
    await waitForState({ selection: [[1, 0], cell] });
  }
  await code.page.mouse.up();
  await pressKeys("Control+x");
  await waitForText("1  v\n4  6\n7  @\n");
  await code.goToPosition(2, 4);
  await waitForState({ cursor: [3, 1] });
  await pressKeys("Control+Home");
  await waitForState({ cursor: [0, 0] });
});

test("a reload from disk is not reverted", async () => {
  await startTyping("reload.bf");
  writeFileSync(join(code.directory, "reload.bf"), "12+.@\n");
  await waitForText("12+.@\n");
  await pressKeys("7");
  await waitForText("72+.@\n");
});

test("a refactoring is not reverted", async () => {
  await startTyping("refactor.bf");
  await pressKeys("ArrowRight", "Alt+k", "c");
  await waitForText("& 2*.@\n");
  await waitForIdle();
  await waitForText("& 2*.@\n");
});

test("outside grid typing, Select All is the bounding box", async () => {
  await code.openFile("all.bf");
  await pressKeys("Control+a", "Alt+k", "y");
  await waitUntil(async () =>
    assert.equal(
      await code.page.evaluate(() => navigator.clipboard.readText()),
      "1v  \n 234\n @  ",
    ),
  );
});

test("grid typing continues after an untitled file is saved", async () => {
  await code.runCommand("File: New Untitled Text File");
  await code.waitForElement('.editor-instance .monaco-editor[data-uri^="untitled:"].focused');
  await code.chooseLanguage("Befunge-93");
  await code.waitForElement(".statusbar-item", "dialect 93");
  await toggleTyping();
  await code.page.keyboard.type("12v3");
  await waitForState({ cursor: [2, 2] });
  await pressKeys("Control+s");
  await code.waitForElement(".quick-input-title", "Save As");
  await code.waitForElement(".quick-input-list .monaco-list-row", "all.bf");
  await code.page.locator(".quick-input-box input").fill(join(code.directory, "saved.bf"));
  await pressKeys("Enter");
  await code.waitForElement('.editor-instance .monaco-editor[data-uri$="/saved.bf"].focused');
  await code.page.keyboard.type("45");
  await waitForState({ text: "12v\n  3\n  4\n  5", cursor: [2, 4] });
  assert.equal(await code.page.locator(".notification-list-item .codicon-error").count(), 0);
});
