// Grid typing, the clipboard, notices and the keyboard focus.
import assert from "node:assert/strict";

import { getCellPosition } from "./browser.mjs";
import { testInBrowser } from "./suite.mjs";

const clickCell = (tab, x, y) =>
  tab.page.locator("canvas").click({ position: getCellPosition(x, y) });
const waitForCursor = (tab, description) =>
  tab.waitForText(tab.page.locator("#cursor"), description);
const waitForGridFocus = (tab) => tab.page.locator("#keys:focus").waitFor({ state: "attached" });

testInBrowser("after a cut and a paste, keys go to the clicked cell", async (tab) => {
  await tab.openFile("a.bf", "");
  await tab.page.keyboard.type("12345");
  await tab.moveCursor(1, 0);
  await tab.pressKeys("Shift+ArrowRight", "Control+x");
  await tab.moveCursor(1, 0);
  await tab.pressKeys("Control+v");
  await clickCell(tab, 8, 0);
  await tab.page.keyboard.type("9");
  assert.equal(await tab.getSavedText(), "12345   9");
});

testInBrowser("pasting after Ctrl+A replaces the program in one undo step", async (tab) => {
  const text = "123456v\n@.....<\na comment\n";
  await tab.openFile("a.bf", text);
  await tab.writeClipboard("7v\n @\n");
  await tab.pressKeys("Control+a", "Control+v");
  assert.equal(await tab.getSavedText(), "7v\n @\n");
  await tab.pressKeys("Control+z");
  assert.equal(await tab.getSavedText(), text);
});

testInBrowser("a comment is typed as plain text", async (tab) => {
  await tab.openFile("a.bf", "v\n\n>1234.@");
  await clickCell(tab, 2, 1);
  await waitForCursor(tab, "plain text");
  await tab.page.keyboard.type('very "<');
  assert.equal(await tab.getSavedText(), 'v\n  very "<\n>1234.@');
});

testInBrowser("a cursor that turns into existing text does not overwrite it", async (tab) => {
  await tab.openFile("a.bf", "");
  await tab.page.keyboard.type("12<");
  await tab.waitForColour(1, 0, "warning");
  await tab.page.keyboard.type("7");
  await tab.waitForText(tab.notice, "did not overwrite");
  await tab.pressKeys("Delete", "7");
  assert.equal(await tab.notice.textContent(), "");
  assert.equal(await tab.getSavedText(), "17<");
});

testInBrowser("moving the cursor adds no padding and no rows", async (tab) => {
  await tab.openFile("a.bf", "1v\n");
  await tab.pressKeys("Enter", "Enter", "Enter", "Enter", "End", "PageDown", "Delete", "Space");
  await clickCell(tab, 9, 9);
  assert.equal(await tab.getSavedText(), "1v\n");
});

testInBrowser("a success clears the notice of a failed command", async (tab) => {
  await tab.openFile("a.bf", "12+.@\n");
  await tab.pressKeys("F2");
  await tab.clickButton("Delete the row");
  await tab.waitForText(tab.notice, "Cannot refactor");
  await tab.pressKeys("F2");
  await tab.clickButton("Insert a column on the left");
  await tab.page.getByRole("button", { name: "Undo", disabled: false }).waitFor();
  assert.equal(await tab.notice.textContent(), "");
});

testInBrowser("typing and undo work after a click on any toolbar button", async (tab) => {
  await tab.openFile("a.bf", "");
  // Redo is disabled at first. A second click on Help closes its popover.
  const clickLists = [["Redo"], ["Zoom in"], ["Light or dark"], ["Breakpoint"], ["Help", "Help"]];
  for (const names of clickLists) {
    for (const name of names) {
      await tab.page.getByRole("button", { name, exact: true }).click({ force: true });
    }
    await waitForGridFocus(tab);
    await tab.pressKeys("1", "2", "Control+z");
  }
  assert.equal(await tab.getSavedText(), "11111");
});

testInBrowser("a button keeps the keyboard focus, and Ctrl+Z still undoes", async (tab) => {
  await tab.openFile("a.bf", "");
  await tab.pressKeys("1", "2", "Tab");
  await tab.page.getByRole("button", { name: "Zoom in" }).press("Enter");
  await tab.pressKeys("Control+z");
  assert.equal(await tab.page.locator(":focus").getAttribute("aria-label"), "Zoom in");
  assert.equal(await tab.getSavedText(), "1");
});

testInBrowser("the hidden field has no automatic corrections", async (tab) => {
  for (const name of ["autocorrect", "autocapitalize", "autocomplete", "spellcheck"]) {
    assert.match(await tab.page.locator("#keys").getAttribute(name), /^(off|false)$/, name);
  }
});
