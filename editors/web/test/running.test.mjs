// Running and debugging. Needs the files that `npm run build` makes.
import assert from "node:assert/strict";

import { testInBrowser } from "./suite.mjs";

const PHONE = { viewport: { width: 375, height: 667 }, isMobile: true, hasTouch: true };

const getOutput = (tab) => tab.page.locator(".output").textContent();
const getInputLine = (tab) => tab.page.getByLabel("A line of input");
const waitForStatus = (tab, text) => tab.waitForText(tab.status, text);
const waitForPanel = (tab, name, text) => tab.waitForText(tab.getPanel(name), text);
const hoverCell = (tab, x, y) =>
  tab.page.locator("canvas").hover({ position: { x: 43 + 11 * x, y: 32 + 20 * y } });

async function runProgram(tab, name, text, expectedStatus) {
  await tab.openFile(name, text);
  await tab.pressKeys("Control+Enter");
  await waitForStatus(tab, expectedStatus);
}

async function enterCommand(tab, line) {
  await tab.page.getByLabel("A command").fill(line);
  await tab.pressKeys("Enter");
}

async function toggleBreakpoint(tab, x, y) {
  await tab.moveCursor(x, y);
  await tab.pressKeys("F9");
}

function listBreakpointCells(tab) {
  return tab.getPanel("Breakpoints").getByTitle("Go to this cell").allTextContents();
}

testInBrowser("a run stops at a breakpoint, steps back, and shows its state", async (tab) => {
  await tab.openFile("a.bf", "67*01p01g.@\n\n\nfunge: name(0,1 answer)\n");
  await toggleBreakpoint(tab, 9, 0);
  await tab.pressKeys("Control+Enter");
  await waitForStatus(tab, "breakpoint at (9, 0)");
  await waitForPanel(tab, "Stack", "42 '*'");
  await waitForPanel(tab, "Variables", "answer42");
  await waitForPanel(tab, "Changed cells", "(0, 1)42 '*'");
  await tab.waitForColour(9, 0, "thread-0");
  await tab.pressKeys("F7", "F7", "F7", "F7");
  await waitForPanel(tab, "Pointer", "(5, 0) east");
  await tab.getPanel("Changed cells").waitFor({ state: "hidden" });
  await enterCommand(tab, "stack[2] = 99");
  await tab.pressKeys("Control+Enter");
  await waitForStatus(tab, "breakpoint");
  await tab.pressKeys("F8");
  await waitForPanel(tab, "Output", "99");
});

testInBrowser("steps that are requested in a burst are all executed", async (tab) => {
  await tab.openFile("a.bf", "123456789@");
  await tab.pressKeys("F8");
  await waitForStatus(tab, "step 0");
  await tab.page.getByRole("button", { name: "Step", exact: true }).evaluate((button) => {
    for (let count = 0; count < 5; count++) button.click();
  });
  await waitForStatus(tab, "step 5");
});

testInBrowser("Run continues a paused run whose first state has not arrived yet", async (tab) => {
  await tab.openFile("a.bf", "7.@");
  await tab.page.evaluate(() => {
    for (const label of ["Step", "Run"])
      document.querySelector(`button[aria-label=${label}]`).click();
  });
  await waitForStatus(tab, "ended with status 0");
});

testInBrowser("Run ignores the animation speed, and Animate uses it", async (tab) => {
  await tab.page.getByRole("slider").press("Home");
  await runProgram(tab, "a.bf", '"d":*>1-:v\n     ^   _@', "ended with status 0");
  await tab.clickButton("Animate");
  await waitForStatus(tab, /running.*step [1-9]\d?$/);
  await tab.clickButton("Pause");
  await tab.clickButton("Continue");
  await waitForStatus(tab, "ended with status 0");
});

testInBrowser("infinite loops and memory exhaustion leave the page responsive", async (tab) => {
  await runProgram(tab, "printer.bf", "1.", "running");
  await waitForPanel(tab, "Output", "earlier output is omitted");
  await tab.clickButton("Pause");
  await waitForStatus(tab, "paused");
  await runProgram(tab, "allocator.b98", "ff*:*k1", "memory limit");
  await runProgram(tab, "repeat.b98", "ff*:*:*:*2/kz", "cannot be paused");
  await tab.clickButton("Continue");
  await tab.clickButton("Stop");
  await waitForStatus(tab, "stopped");
  await runProgram(tab, "next.bf", "77*.@", "ended");
  assert.equal(await getOutput(tab), "49 ");
});

testInBrowser("keys typed between prompts are queued, and answers are echoed", async (tab) => {
  const text = '">",&.">",&.">",&.@';
  await tab.openFile("a.bf", text);
  await toggleBreakpoint(tab, 5, 0);
  await tab.pressKeys("Control+Enter");
  await waitForStatus(tab, "waiting for input");
  await tab.page.keyboard.type("12\n");
  await waitForStatus(tab, "breakpoint");
  await tab.page.keyboard.type("3456789\n10");
  await tab.page.getByPlaceholder("Not yet read: 3456789").waitFor();
  await tab.pressKeys("Control+Enter");
  await waitForStatus(tab, "waiting for input");
  await tab.page.keyboard.type("11\n");
  await waitForStatus(tab, "ended");
  assert.equal(await getOutput(tab), ">12\n12 >3456789\n3456789 >1011\n1011 ");
  await tab.page.keyboard.type("99\n");
  assert.equal(await tab.getSavedText(), text);
});

testInBrowser("the prompt keeps the focus after a toolbar click, until End input", async (tab) => {
  await runProgram(tab, "a.bf", "~.@", "waiting for input");
  await tab.clickButton("Heat map");
  await tab.page.keyboard.type("5");
  assert.equal(await getInputLine(tab).inputValue(), "5");
  await tab.clickButton("End input");
  await waitForStatus(tab, "ended");
  assert.equal(await getOutput(tab), "-1 ");
  assert.equal(await getInputLine(tab).isEditable(), false);
});

testInBrowser("a change to Input during a run is reported, with a restart", async (tab) => {
  await runProgram(tab, "a.bf", "&.@", "waiting for input");
  await tab.page.getByLabel("All the input").fill("7");
  await waitForPanel(tab, "Input", "This run started with different input");
  await tab.clickButton("Restart with this input");
  await waitForStatus(tab, "ended");
  assert.equal(await getOutput(tab), "7 ");
  assert.doesNotMatch(await tab.getPanel("Input").textContent(), /different input/);
});

testInBrowser("console breakpoints are listed, and survive a restart and a reload", async (tab) => {
  await tab.openFile("a.bf", "1+:01p:9`#@_");
  const commands = [
    "break p if stack[2] == 3",
    "break 7, 0 if top == 5",
    "watch cell(0, depth + 1)",
  ];
  for (const line of commands) await enterCommand(tab, line);
  await waitForPanel(tab, "Breakpoints", /break 'p' if stack\[2\] == 3.*watch cell\(0, 1\)/);
  await tab.clickButton("Stop");
  await tab.clickButton("Run");
  await waitForStatus(tab, "writes 1 over");
  await enterCommand(tab, "unwatch cell(0, 1)");
  await tab.page.getByText("watch cell(0, 1)").waitFor({ state: "hidden" });

  await tab.page.reload();
  assert.equal(await tab.page.getByLabel("Condition at (7, 0)").inputValue(), "top == 5");
  await tab.clickButton("Run");
  await waitForStatus(tab, "breakpoint at any p if stack[2] == 3");
  await tab.clickButton("Continue");
  await waitForStatus(tab, "breakpoint at (7, 0) if top == 5");
  await enterCommand(tab, "unbreak 3, 0");
  await waitForPanel(tab, "Console", "matches no entry");
  await tab.clickButton("Remove (7, 0)");
  await tab.clickButton("Remove break 'p' if stack[2] == 3");
  await tab.getPanel("Breakpoints").waitFor({ state: "hidden" });
});

testInBrowser("an invalid condition is reported, and can be corrected", async (tab) => {
  await tab.openFile("a.bf", "1+:9`#@_");
  await toggleBreakpoint(tab, 2, 0);
  const condition = tab.page.getByLabel("Condition at (2, 0)");
  await condition.pressSequentially("top ==");
  await tab.pressKeys("Control+Enter");
  await waitForPanel(tab, "Breakpoints", "expected");
  await condition.pressSequentially(" 4");
  await tab.pressKeys("Control+Enter");
  await waitForStatus(tab, "if top == 4");
  assert.deepEqual(await tab.getPanel("Stack").locator("li").allTextContents(), ["4"]);
  assert.doesNotMatch(await tab.getPanel("Breakpoints").textContent(), /expected/);
});

testInBrowser("a breakpoint on a blank stops at the next instruction", async (tab) => {
  await tab.openFile("a.bf", "1    .@");
  await toggleBreakpoint(tab, 2, 0);
  await tab.pressKeys("Control+Enter");
  await waitForStatus(tab, "breakpoint at (2, 0)");
  await waitForPanel(tab, "Pointer", "(5, 0) east");
});

testInBrowser("breakpoints follow their cells through a refactoring and its undo", async (tab) => {
  await tab.openFile("a.bf", "v\n1\n.\n@");
  await toggleBreakpoint(tab, 0, 2);
  await tab.page.getByLabel("Condition at (0, 2)").fill("top");
  await tab.moveCursor(0, 1);
  await tab.pressKeys("F2");
  await tab.clickButton("Insert a row above");
  assert.equal(await tab.page.getByLabel("Condition at (0, 3)").inputValue(), "top");
  await toggleBreakpoint(tab, 0, 4);
  await tab.pressKeys("Control+z");
  await tab.page.getByLabel("Condition at (0, 2)").waitFor();
  assert.deepEqual(await listBreakpointCells(tab), ["(0, 2)", "(0, 3)"]);
  await tab.pressKeys("Control+y");
  await tab.page.getByLabel("Condition at (0, 4)").waitFor();
  assert.deepEqual(await listBreakpointCells(tab), ["(0, 3)", "(0, 4)"]);
});

testInBrowser("Stop and an edit keep the output, and another program clears it", async (tab) => {
  await runProgram(tab, "a.bf", "1.", "running");
  await waitForPanel(tab, "Output", "earlier output is omitted");
  await tab.clickButton("Stop");
  await waitForPanel(tab, "Output", "of the stopped run");
  await tab.page.waitForFunction(() => document.querySelector(".output").textContent.length > 8192);
  await runProgram(tab, "b.bf", "7.@", "ended");
  await tab.page.keyboard.type("8");
  await waitForStatus(tab, "stopped");
  assert.equal(await getOutput(tab), "7 ");
  await tab.openFile("c.bf", "@");
  assert.equal(await getOutput(tab), "");
});

testInBrowser("reversing after megabytes of output shows the output of that step", async (tab) => {
  await runProgram(tab, "a.bf", '1+:.:.:.:.:"d"::**4/-!#@_', "ended");
  await enterCommand(tab, "break + if stack[1] == 30000");
  await tab.getPanel("Breakpoints").waitFor();
  await tab.pressKeys("Shift+F7");
  await waitForStatus(tab, "breakpoint");
  assert.match(await getOutput(tab), / 29999 30000 30000 30000 30000 $/);
});

testInBrowser("the heat map counts earlier steps without moving the run", async (tab) => {
  await runProgram(tab, "a.bf", '"d"::**>1-:v\n       ^   _&@', "waiting for input");
  const stepCount = await tab.page.locator(".steps").textContent();
  await tab.status.evaluate((status) => {
    globalThis.statuses = [];
    const observer = new MutationObserver(() => globalThis.statuses.push(status.textContent));
    observer.observe(status, { subtree: true, childList: true, characterData: true });
  });
  await tab.clickButton("Heat map");
  await hoverCell(tab, 8, 0);
  await tab.waitForText(tab.page.getByRole("tooltip"), "1000000 steps taken here");
  for (const status of await tab.page.evaluate(() => globalThis.statuses)) {
    assert.ok(status.endsWith(`waiting for input${stepCount}`), status);
  }
});

testInBrowser("a line of 80 characters does not wrap, and a longer one does", async (tab) => {
  const countLines = () =>
    tab.page.locator(".output pre").evaluate((pre) => {
      const range = document.createRange();
      range.selectNodeContents(pre);
      return new Set([...range.getClientRects()].map(({ top }) => top)).size;
    });
  await runProgram(tab, "a.b98", "'x'Nk:'Ok,@", "ended");
  assert.equal(await getOutput(tab), "x".repeat(80));
  const output = tab.page.locator(".output");
  assert.equal(await output.evaluate((it) => it.scrollWidth - it.clientWidth), 0);
  assert.equal(await countLines(), 1);
  await tab.page.setViewportSize(PHONE.viewport);
  assert.equal(await countLines(), 1);
  await runProgram(tab, "b.b98", "'x'ck:'dk,@", "ended");
  assert.equal(await countLines(), 2);
});

testInBrowser("a selected thread is displayed, stepped and used by the console", async (tab) => {
  await tab.openFile("a.b98", "t1234@6789");
  await tab.pressKeys("F8");
  await waitForStatus(tab, "step 0");
  await tab.pressKeys("F8");
  await tab.waitForColour(1, 0, "thread-0");
  await tab.waitForColour(9, 0, "thread-1");
  await waitForPanel(tab, "Stack", "thread 1");
  const getThread = (id) => tab.getPanel("Threads").getByRole("button").nth(id);
  await getThread(0).click();
  await waitForPanel(tab, "Stack", "thread 0");
  await tab.pressKeys("F8", "F8");
  await waitForPanel(tab, "Stack", /thread 0: 2 deep, top first21$/);
  await getThread(1).click();
  await waitForPanel(tab, "Stack", /thread 1: 3 deep, top first789$/);
  await enterCommand(tab, "top * 2");
  await waitForPanel(tab, "Console", "14");
});

testInBrowser("the grid scrolls to every stop", async (tab) => {
  const waitForScroll = () =>
    tab.page.waitForFunction(() => document.querySelector(".scroller").scrollTop > 3000);
  const scrollToTop = () => tab.page.locator(".scroller").evaluate((it) => it.scrollTo(0, 0));
  await runProgram(tab, "a.b98", `v${"\n".repeat(200)}@`, "ended");
  await waitForScroll();
  // The second run stops at the same step as the first.
  await scrollToTop();
  await tab.pressKeys("Control+Enter");
  await waitForScroll();
  await tab.pressKeys("Shift+F7");
  await waitForStatus(tab, "step 0");
  await enterCommand(tab, "jump 0, 200");
  await waitForScroll();
  // This one stops on a cell outside the text.
  await runProgram(tab, "b.b98", "'@8ff*p v", "ended");
  await waitForScroll();
});

testInBrowser("hover and the cell panel show the current value of a cell", async (tab) => {
  await tab.openFile("a.bf", "&&&p&&&p@");
  await tab.page.getByLabel("All the input").fill("65 3 2 66 3 2");
  await toggleBreakpoint(tab, 7, 0);
  await tab.moveCursor(3, 2);
  await tab.pressKeys("Control+Enter");
  await waitForPanel(tab, "This cell", "Holds 65 'A' now, initially 32 ' '");
  await hoverCell(tab, 3, 2);
  const tooltip = tab.page.locator(".tooltip > :first-child");
  await tab.waitForText(tooltip, "Holds 65 'A' now");
  await tab.page.getByRole("button", { name: "Continue" }).evaluate((button) => button.click());
  await tab.waitForText(tooltip, "Holds 66 'B' now");
});

testInBrowser("a truncated list is labelled as truncated", async (tab) => {
  await runProgram(tab, "a.b98", "1+:::1p:'x-!#@_", "ended");
  await waitForPanel(tab, "Stack", "121 deep, top 100 shown");
  await waitForPanel(tab, "Changed cells", "first 100 shown");
  await tab.openFile("b.b98", "t");
  await enterCommand(tab, "break t if steps == 150");
  await tab.getPanel("Breakpoints").waitFor();
  await tab.pressKeys("Control+Enter");
  await waitForPanel(tab, "Threads", "100 of 151 shown");
});

testInBrowser("messages refer to controls and directives instead of flags", async (tab) => {
  const cases = [
    ["permission.b98", '0"sl"#@=@', "permission to run commands"],
    ["truncation.bf", '"d":*01p01g.@', "the dialect “Befunge-93, wide”"],
    ["negative.bf", "01-:g.@", "the dialect “Befunge-98”"],
    ["outside.bf", '"d":g.@', "funge: playfield="],
    ["cell.b98", "'d:*01p01g.@\n\nfunge: cell=i8", "the directive funge: cell=i64"],
    ["overflow.b98", "'d:*:*:*.@\n\nfunge: word=i32", "the directive funge: word=i64"],
    ["space.bf", "1\u00a0.@", "the Findings panel"],
  ];
  for (const [name, text, expected] of cases) {
    // The directive prevents dialect inference, which would remove the cause of the warning.
    const directive = name.endsWith(".bf") ? "\n\nfunge: dialect=93" : "";
    await runProgram(tab, name, text + directive, "ended");
    await waitForPanel(tab, "Warnings", expected);
    for (const finding of await tab.getPanel("Findings").getByRole("button").all()) {
      await finding.click();
      await tab.page.locator(".cell-panel .diagnostic").first().waitFor();
      const pageText = await tab.page.locator("main").textContent();
      assert.doesNotMatch(
        pageText.replace(/in a terminal with funge run --\S+/, ""),
        /--[a-z]|toml/,
      );
    }
    assert.doesNotMatch(await tab.getPanel("Warnings").textContent(), /--[a-z]|funge check/);
  }
});

testInBrowser("a directive outside the playfield causes no warning", async (tab) => {
  await runProgram(tab, "a.bf", `1.@${"\n".repeat(25)}funge: name(0,1 total)`, "ended");
  assert.equal(await tab.getPanel("Warnings").count(), 0);
});

testInBrowser(
  "a phone shows the step buttons with the stack, and has 44 px buttons",
  async (tab) => {
    await tab.openFile("a.bf", "123&@");
    await toggleBreakpoint(tab, 3, 0);
    const getGridTop = () =>
      tab.page.locator(".grid").evaluate((grid) => grid.getBoundingClientRect().top + scrollY);
    const gridTop = await getGridTop();
    await tab.clickButton("Run");
    await waitForStatus(tab, "breakpoint");
    assert.equal(await getGridTop(), gridTop);
    for (const selector of ["[aria-label=Step]", ".stack li", ".grid"]) {
      const { y, height } = await tab.page.locator(selector).first().boundingBox();
      assert.ok(y >= 0 && y + height <= PHONE.viewport.height, `${selector} is at ${y}`);
    }
    const smallButtons = await tab.page
      .locator("button:not(p button):visible")
      .evaluateAll((buttons) =>
        buttons
          .filter((it) => Math.min(it.offsetWidth, it.offsetHeight) < 44)
          .map((it) => it.ariaLabel ?? it.textContent),
      );
    assert.deepEqual(smallButtons, []);
    const overflow = await tab.page
      .locator("html")
      .evaluate((html) => html.scrollWidth - html.clientWidth);
    assert.equal(overflow, 0);
  },
  PHONE,
);
