// Needs code-server and chromium on PATH, and FUNGE_VSIX set to a package with a bundled binary.
import assert from "node:assert/strict";
import { after, afterEach, before, test } from "node:test";

import { waitUntil, startWorkbench } from "./workbench.mjs";

const FILES = {
  "gray.bf": '"ih",,#X@ note\n',
  "hover.bf": "67*9`.@\n",
  "unchecked.b98": `&&x\n${" ".repeat(45)}12+.@\n`,
  "flow.bf": "1   v\n\n@  .<\n",
  "many.bf": `v\n${"v no\n".repeat(600)}>01-0g.@\n`,
  "funge.toml": '[[overrides]]\nfiles = ["many.bf"]\ndialect = "93-wide"\n',
  "fix.bf": "99*9*0g.@\n",
  "wide.bf": `>${" ".repeat(80)}1.@\n`,
  "mode.bf": "a7*.@\n",
  "brain.bf": "++++++++[>++++[>++>+++<<-]>+<<-]>>.>---.+++++++..+++.   \n\n",
  "broken/a.bf": "@\n",
  "broken/funge.toml": '\n\ndialect = "99"\n',
  "typing.b98": "old\n",
  "undo.bf": "abc\n\nnote  \n",
  "quick.bf": "",
  "note.b98": "1;skipped;.@\nfunge: name(0,3 n)\n",
  "block.bf": "abcd\ne\nfghi\n",
  "double.bf": "&02p02g2*v\n       @.<\nn\n\n",
  "refused.bf": "&&g.v\n    @\n",
  "run it.bf": "&2*.@\n",
  "other.bf": "99*9*.@\n",
};

let code;
before(async () => {
  const settings = { "editor.formatOnSave": true };
  const permissions = ["clipboard-read", "clipboard-write"];
  code = await startWorkbench(process.env.FUNGE_VSIX, FILES, settings, { permissions });
});
after(() => code?.stop());
afterEach(() => code.page.keyboard.press("Escape"));

const waitForValue = (read, expected) =>
  waitUntil(async () => assert.deepEqual(await read(), expected));
const [DEAD_COLOUR, UNPROVED_COLOUR, COMMENT_COLOUR] = [140, 112, 128].map(
  (it) => `rgb(${it}, ${it}, ${it})`,
);
const HINTS_AND_PADDING = /[^\S\n]+(\S+ (reads|writes) .*)?$/gm;
const readRows = async () =>
  (await code.readLines()).join("\n").replace(HINTS_AND_PADDING, "").trimEnd();

async function pressKeys(...keys) {
  for (const key of keys) await code.page.keyboard.press(key);
}

async function readHover(line, column) {
  await code.goToPosition(line, column);
  await code.runCommand("Show or Focus Hover");
  const box = code.page.locator(".monaco-hover:visible", { hasText: /\(\d+, \d+\)/ }).first();
  const text = await box.innerText();
  await pressKeys("Escape");
  return text.replace(/\s+/g, " ");
}

async function applyQuickFix(title) {
  await code.runCommand("Quick Fix...");
  await code.waitForElement(".action-widget .monaco-list-row", title);
  const focusedRow = code.page.locator(".action-widget .monaco-list-row.focused");
  while (!(await focusedRow.innerText()).includes(title)) await pressKeys("ArrowDown");
  await pressKeys("Enter");
}

async function startGridTyping(file) {
  await code.openFile(file);
  await code.runCommand("Funge: Toggle Grid Typing");
  await code.waitForElement(".statusbar-item", "Grid: east");
}

test("graying follows an edit, and a live cell's hover excludes an adjacent dead cell", async () => {
  await code.openFile("gray.bf");
  await waitForValue(() => code.readTextInColour(DEAD_COLOUR), "Xnote");
  for (const column of [7, 9]) assert.doesNotMatch(await readHover(1, column), /never run|Dead/);
  assert.match(await readHover(1, 8), /^Dead/);
  await code.goToPosition(1, 6);
  await code.waitForElement(".statusbar-item", /\(5, 0\)\s+dialect 93/);
  await code.page.keyboard.type("@");
  await waitForValue(() => code.readTextInColour(DEAD_COLOUR), ",#X@note");
});

test("hover shows a table of operands, and no raw Markdown", async () => {
  await code.openFile("hover.bf");
  await code.waitForElement(".statusbar-item", "dialect 93");
  const text = await readHover(1, 5);
  assert.match(text, /takes a 42 .*takes b 9 .*gives a>b 1/);
  assert.doesNotMatch(text, /[`|]|\*\*/);
});

test("unproved text is gray, and the status bar shows the unchecked percentage", async () => {
  await code.openFile("unchecked.b98");
  await waitForValue(() => code.readTextInColour(UNPROVED_COLOUR), "12+.@");
  await code.waitForElement(".statusbar-item", /\d+% not checked/);
  assert.match(await readHover(2, 47), /not proved/);
});

test("directives and comments are gray, regardless of the theme's comment colour", async () => {
  await code.openFile("note.b98");
  const readGrayText = async () =>
    [
      ...((await code.readTextInColour(COMMENT_COLOUR)) +
        (await code.readTextInColour(DEAD_COLOUR))),
    ].sort();
  await waitForValue(readGrayText, [...";skipped;funge:name(0,3n)"].sort());
});

test("flow lines cross blanks, even past the end of a line", async () => {
  await code.openFile("flow.bf");
  await waitForValue(
    async () => (await code.readOverlays()).sort(),
    ["─ 1", "─ 1", "─ 2", "─ 2", "─ 3", "│ 4"],
  );
});

test("a bounds warning is visible beside 600 dead ranges, which are all gray", async () => {
  await code.openFile("many.bf");
  await code.goToPosition(602, 1);
  await code.waitForElement(".editor-instance .squiggly-warning");
  await waitForValue(async () => (await code.readTextInColour(DEAD_COLOUR)).endsWith("nono"), true);
});

test("the first quick fix suppresses a rule at one cell", async () => {
  await code.openFile("fix.bf");
  await code.waitForElement(".editor-instance .squiggly-warning");
  await code.goToPosition(1, 7);
  await code.runCommand("Quick Fix...");
  await code.waitForElement(
    ".action-widget .monaco-list-row.focused",
    /out-of-bounds-access.* here/,
  );
  await pressKeys("Enter");
  await code.waitForElement(".view-line", /allow-at\(6,0\sout-of-bounds-access\)/);
  await waitForValue(() => code.editor.locator(".squiggly-warning").count(), 0);
});

test("a quick fix in funge.toml takes effect at once", async () => {
  await code.openFile("wide.bf");
  await code.goToPosition(1, 82);
  await code.waitForElement(".editor-instance .squiggly-warning, .editor-instance .squiggly-error");
  await applyQuickFix("93-wide, in funge.toml");
  await code.waitForElement(".statusbar-item", "dialect 93-wide");
});

test("an untitled file with code past row 25 gets a fix that works", async () => {
  await code.runCommand("File: New Untitled Text File");
  await code.waitForElement('.editor-instance .monaco-editor[data-uri^="untitled:"].focused');
  await code.chooseLanguage("Befunge-93");
  await code.waitForElement(".statusbar-item", "dialect 93");
  await code.page.keyboard.insertText(`v${"\n".repeat(26)}>1.@`);
  const problems = code.editor.locator(".squiggly-warning, .squiggly-error");
  await problems.first().waitFor();
  await code.goToPosition(27, 1);
  await applyQuickFix("93-wide");
  await code.waitForElement(".statusbar-item", "dialect 93-wide");
  await waitForValue(() => problems.count(), 0);
  await code.runCommand("View: Revert and Close Editor");
});

test("an error in funge.toml is marked on its own line", async () => {
  await code.openFile("a.bf");
  await code.runCommand("View: Focus Problems");
  await code.waitForElement(".markers-panel .monaco-list-row", /Ln 3, Col 11/);
});

test("Format Document reports why it skips a file", async () => {
  await code.openFile("brain.bf");
  await code.waitForElement(".statusbar-item", "dialect 93");
  await pressKeys("Control+Shift+I");
  await code.waitForElement(".notification-list-item", /left as it is.*Brainfuck/);
  await code.runCommand("Notifications: Clear All Notifications");
});

test("the Funge-98 language mode applies to a .bf file and to its run", async () => {
  await code.openFile("mode.bf");
  await code.chooseLanguage("Funge-98");
  await code.waitForElement(".statusbar-item", "dialect 98");
  await code.runCommand("Funge: Run in a Terminal");
  await code.waitForElement(".xterm-rows", "70");
});

test("grid typing follows the instruction pointer's path, and no key shifts a row", async () => {
  await startGridTyping("typing.b98");
  await pressKeys("Backspace", "Tab", "Delete");
  await waitForValue(readRows, " ld");
  await code.page.keyboard.type("'v;save;1:#v_@");
  await code.waitForElement(".statusbar-item", "other arm");
  await pressKeys("Tab");
  await code.page.keyboard.type("1^");
  await pressKeys("Backspace");
  await code.page.keyboard.type("<._");
  await pressKeys("Alt+ArrowDown");
  await code.page.keyboard.type("@");
  await waitForValue(readRows, "'v;save;1:#v_@\n           1\n         _.<\n         @");
});

test("undo restores the direction, and saving preserves the cursor position", async () => {
  await startGridTyping("undo.bf");
  await code.page.keyboard.type("12");
  await waitForValue(readRows, "12c\n\nnote");
  await code.page.keyboard.type("v");
  await code.waitForElement(".statusbar-item", "Grid: south");
  await pressKeys("Control+z");
  await code.waitForElement(".statusbar-item", "Grid: east");
  await code.page.keyboard.type("3v");
  await code.waitForElement(".statusbar-item", /\(3, 1\)\s+dialect/);
  await pressKeys("Control+s");
  await waitForValue(code.readLines, ["123v", "", "note", ""]);
  await code.page.keyboard.type(".");
  await waitForValue(readRows, "123v\n   .\nnote");
});

test("Home, End and undo are applied in order during rapid typing", async () => {
  await startGridTyping("quick.bf");
  await pressKeys("1", "2", ...Array(4).fill("ArrowDown"), "Home", "3", "Delete", "v", "Control+z");
  await pressKeys("4", "Home", "End", "5");
  await waitForValue(readRows, "12\n\n\n\n345");
});

test("a rectangle is cut leaving blanks, and pasted overwriting", async () => {
  await code.openFile("block.bf");
  await code.goToPosition(1, 2);
  await pressKeys("Shift+ArrowDown", "Shift+ArrowDown", "Shift+ArrowRight", "Shift+ArrowRight");
  await pressKeys("Alt+k", "x");
  await waitForValue(readRows, "a  d\ne\nf  i");
  await code.runCommand("Funge: Toggle Grid Typing");
  await code.waitForElement(".statusbar-item", "Grid");
  await pressKeys("ArrowDown", "ArrowRight", "ArrowRight");
  await code.waitForElement(".statusbar-item", /\(3, 1\)\s+dialect/);
  await pressKeys("Control+v");
  await waitForValue(readRows, "a  d\ne  bc\nf\n   gh");
});

test("refactorings update addresses, each as one undo step, and F2 names a variable", async () => {
  await code.openFile("double.bf");
  await code.goToPosition(2, 1);
  await pressKeys("Alt+k", "r");
  await waitForValue(readRows, "&03p03g2*v\n\n       @.<\nn");
  await pressKeys("Control+z");
  await waitForValue(readRows, "&02p02g2*v\n       @.<\nn");

  await code.goToPosition(2, 8);
  await pressKeys("Shift+ArrowRight", "Shift+ArrowRight", "Shift+ArrowRight", "Alt+k", "m");
  await code.waitForElement(".statusbar-item", "Move by (0, 0)");
  await pressKeys("ArrowDown");
  await code.waitForElement(".statusbar-item", "Move by (0, 1)");
  await pressKeys("Enter");
  await waitForValue(readRows, "&02p02g2*v\n\nn      @.<");

  await code.goToPosition(1, 7);
  await pressKeys("F2");
  await code.page.locator(".rename-box input:focus").fill("total");
  await pressKeys("Enter");
  await code.waitForElement(".view-line", /02g\sreads\stotal/);
});

test("a rejected refactoring reports the reason, and offers the plain edit", async () => {
  await code.openFile("refused.bf");
  await code.goToPosition(2, 1);
  await code.runCommand("Funge: Insert Row");
  await code.waitForElement(".notification-list-item", /Nothing was changed.*\(2, 0\)/);
  await code.page.getByRole("button", { name: "Do the plain edit" }).click();
  await waitForValue(readRows, "&&g.v\n\n    @");
});

test("a program runs in a terminal, and another runs while it waits for input", async () => {
  await code.openFile("run it.bf");
  await code.runCommand("Funge: Run in a Terminal");
  await code.waitForElement(".terminal.xterm.focus");
  await code.openFile("other.bf");
  await code.runCommand("Funge: Run in a Terminal");
  await code.waitForElement(".xterm-rows", "729");
  await code.openFile("run it.bf");
  await code.runCommand("Funge: Run in a Terminal");
  await waitForValue(() => code.page.locator(".xterm-rows:visible", { hasText: "729" }).count(), 0);
  await code.waitForElement(".terminal.xterm.focus");
  await waitUntil(async () => {
    await code.page.keyboard.type("617\n");
    await code.page.locator(".xterm-rows", { hasText: "1234" }).waitFor({ timeout: 5000 });
  });
});
