// The page as a whole. Needs the selected browser on PATH, and the output of `npm run build`.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { deflateSync, gzipSync } from "node:zlib";

import { testInBrowser } from "./suite.mjs";

const createLink = (tab, json) => `${tab.url}#program=${deflateSync(json).toString("base64url")}`;

test("all the files together are under 1.5 MB compressed", () => {
  const entries = readdirSync("dist", { recursive: true, withFileTypes: true });
  const files = entries.filter((it) => it.isFile()).map((it) => `${it.parentPath}/${it.name}`);
  const bytes = files.reduce((sum, file) => sum + gzipSync(readFileSync(file)).length, 0);
  assert.ok(bytes < 1_500_000, `${bytes} bytes`);
});

testInBrowser("a first visit runs an example, and the menu has the others", async (tab) => {
  await tab.waitForText(tab.getPanel("Output"), "Hello, world!");
  await tab.clickButton("Open");
  await tab.page.getByRole("button", { name: /^rot13/ }).click();
  await tab.clickButton("Run");
  await tab.waitForText(tab.getPanel("Output"), "To get to the other side.");
  await tab.waitForText(tab.status, "ended with status 0");
});

testInBrowser("typing follows the pointer, offers the other arm, and is undone", async (tab) => {
  await tab.openFile("a.bf", "");
  await tab.page.keyboard.type('"v"v1|');
  await tab.pressKeys("Backspace");
  await tab.page.keyboard.type(">&#v_@");
  await tab.pressKeys("Tab");
  await tab.page.keyboard.type("7");
  assert.equal((await tab.getSavedText()).trimEnd(), '"v"v\n   1\n   >&#v_@\n      7');
  await tab.pressKeys(...Array(6).fill("Control+z"));
  while ((await tab.getSavedText()).includes(">")) await tab.pressKeys("Control+z");
  await tab.waitForText(tab.page.locator("#cursor"), "(3, 2) typing south");
  await tab.pressKeys("Control+y");
  assert.equal((await tab.getSavedText()).trimEnd(), '"v"v\n   1\n   >');
});

testInBrowser("a cursor that is moved onto a path takes the direction of the path", async (tab) => {
  await tab.openFile("a.bf", "    v\n@   <");
  await tab.moveCursor(3, 1);
  await tab.waitForText(tab.page.locator("#cursor"), "typing west");
  await tab.page.keyboard.type("12");
  assert.equal(await tab.getSavedText(), "    v\n@ 21<");
});

testInBrowser("a rectangle is cut and pasted over, as plain text is", async (tab) => {
  await tab.openFile("a.bf", "abcd\r\nefgh\r\n");
  await tab.pressKeys("Shift+ArrowRight", "Shift+ArrowDown", "Control+x");
  await tab.moveCursor(3, 0);
  await tab.pressKeys("Control+v");
  assert.equal(await tab.getSavedText(), "  cab\r\n  gef\r\n");
  await tab.page.evaluate(() => navigator.clipboard.writeText("12\n3\n"));
  await tab.moveCursor(2, 0);
  await tab.pressKeys("Control+v");
  assert.equal(await tab.getSavedText(), "  12b\r\n  3 f\r\n");
});

testInBrowser(
  "colours, gray cells and descriptions follow an edit",
  async (tab) => {
    await tab.openFile("a.bf", "67*88@");
    await tab.waitForColour(4, 0, "cell-number");
    await tab.page.mouse.move(0, 0);
    await tab.page.locator("canvas").hover({ position: { x: 38 + 11 * 2.5, y: 32 } });
    await tab.waitForText(tab.page.getByRole("tooltip"), "42");
    await tab.page.keyboard.type("@");
    await tab.waitForColour(4, 0, "cell-comment");
    await tab.moveCursor(4, 0);
    await tab.waitForText(tab.getPanel("This cell"), "Dead");
  },
  { deviceScaleFactor: 2 },
);

testInBrowser("a finding leads to its cell and its fix, by keyboard alone", async (tab) => {
  await tab.openFile("a.bf", "1\u00a0.@  \n");
  await tab.getPanel("Findings").getByRole("button").first().press("Enter");
  await tab.page.locator(".fixes button").first().waitFor();
  await tab.pressKeys("Control+.", "Enter");
  await tab.waitForText(tab.getPanel("Findings"), "Nothing looks wrong");
  await tab.page.getByRole("button", { name: "Format" }).press("Enter");
  await tab.waitForText(tab.notice, "Formatted");
  assert.match(await tab.getSavedText(), /^1 +\.@\n$/);
});

testInBrowser(
  "a refactoring updates addresses, and a rejected one reports the reason",
  async (tab) => {
    await tab.openFile("a.bf", "751p51g.@\n");
    await tab.moveCursor(0, 1);
    await tab.pressKeys("F2");
    await tab.clickButton("Insert a row above");
    await tab.page.getByRole("button", { name: "Undo", disabled: false }).waitFor();
    assert.equal((await tab.getSavedText()).trimEnd(), "752p52g.@");
    await tab.moveCursor(5, 2);
    await tab.pressKeys("F2");
    await tab.page.getByPlaceholder("name").fill("seven");
    await tab.pressKeys("Enter");
    await tab.waitForText(tab.getPanel("This cell"), "seven");
    await tab.moveCursor(3, 0);
    await tab.pressKeys("F2");
    await tab.clickButton("Delete the row");
    await tab.waitForText(tab.notice, "Cannot refactor");
  },
);

testInBrowser("a program's text is not interpreted as HTML or Markdown", async (tab) => {
  const html = "<img src=x>![a](b)";
  const text = `0"${[...html].reverse().join("")}">:#,_@`;
  await tab.page.goto(createLink(tab, JSON.stringify({ name: html, text, dialect: 7 })));
  await tab.page.waitForFunction((html) => document.querySelector(".name").value === html, html);
  await tab.moveCursor(3, 0);
  await tab.pressKeys("Control+Enter");
  await tab.waitForText(tab.getPanel("Output"), html);
  assert.equal(await tab.page.locator("main img, main a").count(), 0);
});

testInBrowser("a large program scrolls to the cursor and zooms", async (tab) => {
  await tab.openFile("large.b98", `v\n${"\n".repeat(500)}>${" ".repeat(900)}@`);
  const scroller = tab.page.locator(".scroller");
  await tab.pressKeys("Control+End", "End");
  await tab.page.waitForFunction(() => {
    const { scrollLeft, scrollTop } = document.querySelector(".scroller");
    return scrollLeft > 8000 && scrollTop > 9000;
  });
  await tab.clickButton("Zoom out");
  assert.ok((await scroller.evaluate((it) => it.scrollHeight)) < 9500);
});

testInBrowser(
  "a phone with the dark theme needs no horizontal scrolling",
  async (tab) => {
    assert.equal(await tab.page.locator("html").getAttribute("data-theme"), "dark");
    await tab.openFile("a.bf", "");
    await tab.page.locator("canvas").tap({ position: { x: 42, y: 30 } });
    await tab.insertText("1.@");
    assert.equal(await tab.getSavedText(), "1.@");
    assert.ok((await tab.page.evaluate(() => document.documentElement.scrollWidth)) <= 375);
    await tab.clickButton("Light or dark");
    assert.equal(await tab.page.locator("html").getAttribute("data-theme"), "light");
  },
  { viewport: { width: 375, height: 720 }, isMobile: true, hasTouch: true, colorScheme: "dark" },
);
