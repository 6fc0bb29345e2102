// The debugger in real VS Code. Has the same requirements as editor.test.mjs.
import assert from "node:assert/strict";
import { after, afterEach, before, test } from "node:test";

import { waitUntil, startWorkbench } from "./workbench.mjs";

const FILES = {
  "rewrite.bf": '67*"@"90p1\n',
  "input.bf": "1.&3*.@\n",
  "far.bf": `v\n>${" ".repeat(300)}1.@\n`,
  "funge.toml": '[[overrides]]\nfiles = ["far.bf"]\ndialect = "93-wide"\n',
  "threads.b98": "t1234@4321\n",
  "value.bf": '"7",@\n',
  "calls.b98": '"RBUS"4(010C03g.@\n703p0R\n\n\nfunge: name(0,1 store) name(0,3 total)\n',
  "jump.bf": "1.2.3.@\n",
  "primes.b98": "",
  "hinted.bf": '"olleh"9:*56*0pv\n               @\n',
  "operands.bf": "12+.@\n",
  "edited.bf": "1.2.@\n",
  "double.bf": "&2*.@\n",
  "double.big.in": "617\n",
  "loop.b98": '"RBUS"4(v\n        >030C\n\n1.0R\n\n\n',
  "empty.bf": "",
  "hello.bf": '"olleh",,,,,@\n',
};

let code;
before(async () => {
  const options = { viewport: { width: 1280, height: 1100 } };
  code = await startWorkbench(process.env.FUNGE_VSIX, FILES, {}, options);
});
after(() => code?.stop());
afterEach(async () => {
  await code.page.keyboard.press("Escape");
  if (await code.page.locator(".debug-toolbar").isVisible()) await pressKey("Shift+F5");
  await code.page.locator(".debug-toolbar").waitFor({ state: "hidden" });
  await code.runCommand("Remove All Breakpoints");
});

const pressKey = (key) => code.page.keyboard.press(key);
const waitForValue = (read, expected) =>
  waitUntil(async () => assert.deepEqual(await read(), expected));
const readMarkers = async () =>
  (await code.readOverlays()).filter((mark) => !"─│".includes(mark[0]));
const waitForFrame = (text) => code.waitForElement(".debug-call-stack .monaco-list-row", text);
const getVariableRow = (text) =>
  code.page.locator(".debug-variables .monaco-list-row", { hasText: text }).first();
const waitForOutput = (text) => code.waitForElement(".repl .monaco-list-row", text);

/** VS Code lists the frame before it reveals the line and enables the step keys. */
async function waitForStop(text) {
  await waitForFrame(text);
  await code.editor.locator(".debug-top-stack-frame-line").waitFor({ state: "attached" });
  await code.waitForElement(".debug-toolbar .codicon-debug-step-over:not(.disabled)");
}

async function startDebugging(name) {
  await code.openFile(name);
  await pressKey("F5");
  await waitForStop("(0, 0)");
}

/** The view is re-rendered shortly after each stop, which may collapse the scope again. */
async function expandScope(scope, text) {
  const row = getVariableRow(new RegExp(`^${scope}$`));
  await waitUntil(async () => {
    if ((await row.getAttribute("aria-expanded")) !== "true") await row.click();
    await getVariableRow(text).waitFor({ timeout: 3000 });
  });
}

/** The view closes its input box when it is re-rendered, so this retries until `expected` shows. */
async function setValue(oldText, text, expected) {
  await waitUntil(async () => {
    if (await getVariableRow(expected).isVisible()) return;
    await pressKey("Escape");
    await getVariableRow(oldText).locator(".value").dblclick({ timeout: 5000 });
    const input = code.page.locator(".debug-variables input");
    await input.fill(text, { timeout: 5000 });
    await input.press("Enter", { timeout: 5000 });
    await getVariableRow(expected).waitFor({ timeout: 5000 });
  });
}

/** The width of the first line in pixels, which changes if a widget is inserted into it. */
const measureRowWidth = () =>
  code.editor
    .locator(".view-line > span")
    .first()
    .evaluate((span) => Math.round(span.getBoundingClientRect().width));

test("a cell breakpoint and the IP marker do not shift the row, and reverse steps work", async () => {
  await code.openFile("rewrite.bf");
  // A line that is being re-rendered has width 0.
  const width = await waitUntil(async () => {
    const measuredWidth = await measureRowWidth();
    assert.ok(measuredWidth > 0);
    return measuredWidth;
  });
  await code.goToPosition(1, 10);
  await pressKey("Shift+F9");
  await code.editor.locator(".debug-breakpoint-placeholder").waitFor({ state: "attached" });
  await waitForValue(measureRowWidth, width);
  await pressKey("F5");
  await waitForStop("1:10");
  await waitForValue(readMarkers, ["@ 9"]);
  await getVariableRow("42 '*'").waitFor();

  await code.page.locator(".debug-toolbar .codicon-debug-step-back").click();
  await waitForValue(readMarkers, ["p 8"]);
  await waitForStop("1:9");
  await getVariableRow("64 '@'").waitFor();
  await waitForValue(measureRowWidth, width);
  await pressKey("Shift+F5");
  await waitForValue(readMarkers, []);
});

test("a program that waits for input marks its position, and reads the console", async () => {
  await startDebugging("input.bf");
  await pressKey("F5");
  await waitForOutput("Waiting for input");
  await waitForValue(readMarkers, ["& 2"]);
  assert.equal(await code.page.locator(".quick-input-widget").isVisible(), false);
  await code.waitForElement(".repl-input-wrapper .monaco-editor.focused");
  await code.page.keyboard.type("111\n");
  await waitForOutput("333");
});

test("the view follows the pointer along a row that was entered at its start", async () => {
  await startDebugging("far.bf");
  await pressKey("F10");
  await waitForStop("2:1");
  await pressKey("F10");
  await waitForStop("2:302");
  const isScrolled = () =>
    code.editor.locator(".lines-content").evaluate((it) => it.offsetLeft < 0);
  await waitForValue(isScrolled, true);
});

test("each thread has a distinct colour", async () => {
  await startDebugging("threads.b98");
  await pressKey("F10");
  await waitForValue(async () => (await readMarkers()).length, 2);
  const colours = await code.editor
    .locator(".view-line span[class*='ced-']")
    .evaluateAll((spans) => spans.map((it) => getComputedStyle(it, "::before").backgroundColor));
  assert.equal(new Set(colours.filter((it) => it.startsWith("rgb("))).size, 2);
});

test("the character of a shown value can be changed", async () => {
  await startDebugging("value.bf");
  for (const column of [2, 3, 4]) {
    await pressKey("F10");
    await waitForStop(`1:${column}`);
  }
  await expandScope("Stack", "55 '7'");
  await setValue("55 '7'", "55 '8'", "56 '8'");
});

test("calls are frames, and variables and fingerprints have their names", async () => {
  await code.openFile("calls.b98");
  await code.runCommand("Add Function Breakpoint");
  await code.page.locator(".debug-breakpoints input[type=text]").fill("p");
  await pressKey("Enter");
  await code.openFile("calls.b98");
  await pressKey("F5");
  await waitForStop("store at (3, 1) p");
  await waitForFrame("main at (11, 0)");
  await pressKey("Shift+F11");
  await waitForStop("(12, 0)");
  await expandScope("Variables", /total\W+7$/);
  await expandScope("Pointer", /fingerprints\W+SUBR/);
  await getVariableRow(/storage offset\W+\(0, 0/).waitFor();
});

test("the instruction pointer jumps to the cursor and changes direction", async () => {
  await startDebugging("jump.bf");
  await code.goToPosition(1, 5);
  await code.runCommand("Debug: Jump to Cursor");
  await waitForStop("(4, 0)");
  await waitForValue(readMarkers, ["3 4"]);
  await expandScope("Pointer", /direction/);
  await setValue(/direction/, "west", /direction\W+west/);
  await pressKey("F5");
  await waitForOutput("3 2");
});

test("a session's output is visible after a run in the terminal", async () => {
  await code.openFile("hello.bf");
  await code.runCommand("Funge: Run in a Terminal");
  await code.waitForElement(".xterm-rows", "hello");
  await startDebugging("hello.bf");
  await pressKey("F5");
  await waitForOutput("hello");
});

test("markers past the end of a row with an inlay hint are in their columns", async () => {
  await code.openFile("hinted.bf");
  await code.waitForElement(".view-line", /hello/);
  await code.goToPosition(2, 1);
  await pressKey("F9");
  await pressKey("F5");
  await waitForStop("2:");
  await code.waitForElement(".view-line", /hello/);
  await waitForValue(async () => (await readMarkers()).includes("Q 30"), true);
});

test("hover on either half of a cell describes it while the program is stopped", async () => {
  await startDebugging("operands.bf");
  const row = await code.editor.locator(".view-line > span").first().boundingBox();
  const cellWidth = row.width / 5;
  const hover = code.page.locator(".monaco-hover:visible", { hasText: "(2, 0)" });
  for (const column of [2.2, 2.8]) {
    await waitUntil(async () => {
      await code.page.mouse.move(row.x + 300, row.y + 300);
      await hover.waitFor({ state: "hidden" });
      await code.page.mouse.move(row.x + column * cellWidth, row.y + row.height / 2, { steps: 2 });
      await hover.waitFor({ timeout: 5000 });
    });
    assert.match(await hover.innerText(), /Add/);
    await pressKey("Escape");
  }
});

test("an edit hides the markers and shows a warning, until it is undone", async () => {
  await startDebugging("edited.bf");
  await waitForValue(readMarkers, ["1 0"]);
  await code.goToPosition(1, 1);
  await code.page.keyboard.type("9");
  await code.waitForElement(".statusbar-item", "Edited since launch");
  await waitForValue(readMarkers, []);
  await pressKey("Control+Z");
  await waitForValue(readMarkers, ["1 0"]);
  await code.page.getByText("Edited since launch").waitFor({ state: "hidden" });
});

test("an invalid breakpoint condition is reported", async () => {
  await code.openFile("operands.bf");
  await code.runCommand("Add Conditional Breakpoint");
  await code.waitForElement(".breakpoint-widget .monaco-editor.focused");
  await code.page.keyboard.type("top ==\n");
  await pressKey("F5");
  await code.waitForElement(".notification-list-item", "top ==");
  await code.runCommand("Clear All Notifications");
});

test("a program runs with an input file", async () => {
  await code.openFile("double.bf");
  await code.runCommand("Funge: Run with an Input File");
  await code.page.locator(".quick-input-list .monaco-list-row", { hasText: "big.in" }).click();
  await code.waitForElement(".xterm-rows", "1234");
});

test("F2 on a call names its subroutine, not the enclosing loop", async () => {
  await code.openFile("loop.b98");
  await code.goToPosition(2, 13);
  await pressKey("F2");
  await code.page.locator(".rename-box input:focus").fill("show");
  await pressKey("Enter");
  await code.waitForElement(".view-line", /calls\sshow/);
});

test("completion filters by an instruction's name", async () => {
  await code.openFile("empty.bf");
  await code.runCommand("Trigger Suggest");
  const rows = code.page.locator(".suggest-widget .monaco-list-row");
  await rows.first().waitFor();
  await code.page.keyboard.type("dup", { delay: 200 });
  await waitForValue(() => rows.count(), 1);
  await pressKey("Enter");
  await waitForValue(code.readLines, [":"]);
});

test("a program with a subroutine and variables is typed with corrections, and debugged", async () => {
  const typeText = (text) => code.page.keyboard.type(text);
  await code.openFile("primes.b98");
  await code.runCommand("Funge: Toggle Grid Typing");
  await code.waitForElement(".statusbar-item", "Grid: east");
  await typeText(`"RBUS"4($$0" ?timiL">:#,_$&0cp01cp22cpv<${" ".repeat(37)}v`);
  await code.waitForElement(".view-line", /^v\s+</);
  await typeText(`>2cg0cg\`#v_2cg051C!#v_2cg.1cg1+1cpv<${" ".repeat(13)}<v`);
  await pressKey("Backspace");
  await typeText(`2cg1+2cp${" ".repeat(11)}^`);
  await pressKey("Tab");
  await typeText('\n>a,0" :tnuoC">:#,_$1cg.a,@');
  await pressKey("ArrowDown");
  await pressKey("Home");
  // No path leads through the subroutine's row while it is empty, so it starts as plain text.
  await code.waitForElement(".statusbar-item", /\(0, 5\)\s+dialect/);
  await code.waitForElement(".statusbar-item", "plain text");
  await pressKey("Insert");
  await typeText(`3cp24cp>4cg:*3cg\`#v_3cg4cg%!#v_4cg1+4cpv <${" ".repeat(31)}^`);
  for (const returnValue of [0, 1]) {
    await pressKey("Tab");
    await typeText(`>${returnValue}1R`);
  }
  await code.waitForElement(".view-line", />11R\s+>01R/);
  await pressKey("Escape");

  await code.goToPosition(1, 34);
  await pressKey("F2");
  await code.page.locator(".rename-box input:focus").fill("count");
  await pressKey("Enter");
  await code.waitForElement(".view-line", /1cg\sreads\scount/);
  await code.goToPosition(7, 32);
  await pressKey("Shift+F9");
  await code.editor.locator(".debug-breakpoint-placeholder").first().waitFor({ state: "attached" });
  await pressKey("F5");
  await waitForOutput("Waiting for input");
  await code.waitForElement(".repl-input-wrapper .monaco-editor.focused");
  await typeText("30\n");
  await waitForStop("subroutine (0, 5) at (31, 6)");
  await expandScope("Variables", /count\W+2$/);
  await pressKey("Shift+F11");
  await waitForStop("(18, 2)");
  await code.runCommand("Remove All Breakpoints");
  await pressKey("F5");
  await waitForOutput("Count: 10");
});
