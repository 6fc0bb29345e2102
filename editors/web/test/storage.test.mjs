// Drafts, several tabs, full storage, links and files.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { deflateSync } from "node:zlib";

import { openTab } from "./browser.mjs";
import firstRelease from "./fixtures/first-release.json" with { type: "json" };
import { testInBrowser } from "./suite.mjs";

const createLink = (tab, json) => `${tab.url}#program=${deflateSync(json).toString("base64url")}`;
const getValue = (tab, label) => tab.page.getByLabel(label, { exact: true }).inputValue();

function waitForDraft(tab, text) {
  const hasDraft = (text) => Object.values(localStorage).some((it) => JSON.parse(it).text === text);
  return tab.page.waitForFunction(hasDraft, text);
}

function waitForName(tab, name) {
  return tab.page.waitForFunction((name) => document.querySelector(".name")?.value === name, name);
}

async function openFromMenu(tab, name) {
  await tab.clickButton("Open");
  await tab.page.getByRole("button", { name: new RegExp(`^${name}`) }).click();
}

/** Answers the `confirm` dialog that `action` opens, and returns its message. */
async function answerDialog(tab, answer, action) {
  const message = tab.page.waitForEvent("dialog").then(async (dialog) => {
    await dialog[answer]();
    return dialog.message();
  });
  await action();
  return message;
}

function fillStorage(tab) {
  return tab.page.evaluate(() => {
    let filler = "";
    for (let length = 1 << 24; length > 0; length >>= 1) {
      try {
        localStorage.setItem("filler", filler + "x".repeat(length));
        filler += "x".repeat(length);
      } catch {
        // Over the quota: retry with half the length.
      }
    }
  });
}

testInBrowser("a reload loses nothing, and a link does not replace a draft", async (tab) => {
  await tab.openFile("shared.b98", '~,"é"@');
  await tab.page.getByLabel("All the input").fill("ü");
  await tab.clickButton("Share");
  await tab.waitForText(tab.notice, "clipboard");
  const link = await getValue(tab, "Link");
  await tab.openFile("mine.bf", "");
  await tab.page.keyboard.type("12@");
  await tab.reload();
  assert.equal(await tab.getSavedText(), "12@");

  const otherTab = await openTab(tab.context, link);
  assert.equal(await otherTab.getSavedText(), '~,"é"@');
  assert.equal(await getValue(otherTab, "Dialect"), "98");
  assert.equal(await otherTab.page.getByLabel("All the input").inputValue(), "ü");
  await otherTab.moveCursor(0, 0);
  await otherTab.pressKeys("Delete", "5");
  await otherTab.reload();
  assert.equal(await otherTab.getSavedText(), '5,"é"@');
  await openFromMenu(otherTab, "mine");
  assert.equal(await otherTab.getSavedText(), "12@");
});

testInBrowser("a second tab keeps the first tab's cursor and undo history", async (tab) => {
  await tab.openFile("a.bf", "");
  await tab.page.keyboard.type("12v3");
  await waitForDraft(tab, "12v\n  3");
  const otherTab = await openTab(tab.context, tab.url);
  assert.equal(await otherTab.getSavedText(), "12v\n  3");
  await otherTab.page.getByLabel("Name", { exact: true }).fill("renamed");
  await waitForName(tab, "renamed");
  await tab.page.bringToFront();
  await tab.page.keyboard.type("4");
  assert.equal(await tab.getSavedText(), "12v\n  3\n  4");
  await tab.pressKeys("Control+z", "Control+z");
  assert.equal(await tab.getSavedText(), "12v");
});

testInBrowser("another tab's edit keeps the cursor, and undo does not revert it", async (tab) => {
  await tab.openFile("a.bf", "");
  await tab.page.keyboard.type("12v3");
  await waitForDraft(tab, "12v\n  3");
  const otherTab = await openTab(tab.context, tab.url);
  await otherTab.moveCursor(0, 0);
  await otherTab.page.keyboard.type("89");
  await tab.page.getByRole("button", { name: "Undo", disabled: true }).waitFor();
  await waitForDraft(tab, "89v\n  3");
  await tab.page.bringToFront();
  await tab.pressKeys("Control+z", "4");
  assert.equal(await tab.getSavedText(), "89v\n  3\n  4");
  await tab.pressKeys("Control+z", "Control+z");
  assert.equal(await tab.getSavedText(), "89v\n  3");
});

testInBrowser("conflicting edits of one draft are both kept", async (tab) => {
  await tab.openFile("a.bf", "");
  await tab.page.keyboard.type("1");
  await waitForDraft(tab, "1");
  // A page gets no event for its own write, as a suspended tab gets none for another tab's.
  await tab.page.evaluate(() => {
    const key = Object.keys(localStorage).find((it) => it.startsWith("funge.draft."));
    const draft = JSON.parse(localStorage[key]);
    localStorage[key] = JSON.stringify({ ...draft, text: "19", changed: draft.changed + 1 });
  });
  await tab.page.keyboard.type("2");
  await tab.waitForText(tab.notice, "separate draft");
  await waitForDraft(tab, "19");
  await tab.reload();
  assert.equal(await tab.getSavedText(), "12");
});

testInBrowser("with storage full, opening a program asks before discarding edits", async (tab) => {
  await tab.openFile("mine.bf", "");
  await fillStorage(tab);
  await tab.page.keyboard.type("12@");
  const warning = tab.page.getByText("Not stored");
  await warning.waitFor();
  const file = { name: "other.bf", mimeType: "text/plain", buffer: Buffer.from("@") };
  const openActions = [
    () => openFromMenu(tab, "rot13"),
    () => openFromMenu(tab, "New program"),
    () => tab.page.locator("#file").setInputFiles(file),
    () => tab.page.evaluate((url) => void location.assign(url), createLink(tab, '{"text":"@"}')),
  ];
  for (const action of openActions) {
    assert.match(await answerDialog(tab, "dismiss", action), /changes to “mine” are not stored/);
    assert.equal(await tab.getSavedText(), "12@");
  }
  await answerDialog(tab, "accept", openActions[0]);
  await waitForName(tab, "rot13");
  await warning.waitFor({ state: "hidden" });
});

testInBrowser("edits are stored as soon as storage has space again", async (tab) => {
  await tab.openFile("mine.bf", "");
  await fillStorage(tab);
  await tab.page.keyboard.type("12@");
  await tab.page.getByText("Not stored").waitFor();
  await tab.page.evaluate(() => localStorage.removeItem("filler"));
  await openFromMenu(tab, "rot13");
  await openFromMenu(tab, "mine");
  assert.equal(await tab.getSavedText(), "12@");
});

testInBrowser("drafts and links of the first release still open", async (tab) => {
  const { expected, link, ...storage } = firstRelease;
  const assertProgram = async () => {
    assert.deepEqual(await tab.saveFile(), {
      name: `${expected.name}.b98`,
      bytes: Buffer.from(expected.text),
    });
    assert.equal(await tab.page.getByLabel("All the input").inputValue(), expected.input);
  };
  await tab.page.evaluate((storage) => {
    Object.assign(localStorage, storage.localStorage);
    Object.assign(sessionStorage, storage.sessionStorage);
  }, storage);
  await tab.reload();
  await assertProgram();
  await tab.waitForColour(expected.breakpoint.x, expected.breakpoint.y, "error");
  await openFromMenu(tab, "older");
  assert.equal(await getValue(tab, "Dialect"), "93-wide");
  await tab.page.goto(tab.url + link);
  await waitForName(tab, expected.name);
  await assertProgram();
});

testInBrowser("a link near the length limit opens, and a longer one is refused", async (tab) => {
  // Hashes do not compress, so the link is about as long as their Base64.
  const createText = (length) =>
    createHash("shake256", { outputLength: length * 0.75 })
      .digest("base64")
      .replace(/.{1000}/g, "$&\n");
  await tab.openFile("long.b98", `@${createText(1_060_000)}`);
  await tab.clickButton("Share");
  await tab.waitForText(tab.notice, "the limit is 1,000,000");
  const text = `@${createText(970_000)}`;
  await tab.openFile("short.b98", text);
  await tab.clickButton("Share");
  await tab.waitForText(tab.notice, "clipboard");
  const otherTab = await openTab(tab.context, await getValue(tab, "Link"));
  assert.ok((await otherTab.getSavedText()) === text);
});

testInBrowser("invalid links and files are refused with the reason", async (tab) => {
  await tab.page.goto(createLink(tab, '{"text":"1"}').slice(0, -9));
  await tab.waitForText(tab.notice, "damaged");
  await tab.page.goto(createLink(tab, `{"text":"${" ".repeat(30 << 20)}"}`));
  await tab.waitForText(tab.notice, "up to 4 MiB");
  const latin1 = { name: "a.bf", mimeType: "text/plain", buffer: Buffer.from('"é"@', "latin1") };
  await tab.page.locator("#file").setInputFiles(latin1);
  await tab.waitForText(tab.notice, "not UTF-8");
});

testInBrowser("Save keeps the encoding and each line end, also after a reload", async (tab) => {
  const encoders = {
    plain: (text) => Buffer.from(text),
    marked: (text) => Buffer.from(`\ufeff${text}`),
    little: (text) => Buffer.from(`\ufeff${text}`, "utf16le"),
    big: (text) => Buffer.from(`\ufeff${text}`, "utf16le").swap16(),
  };
  for (const [stem, encode] of Object.entries(encoders)) {
    const name = `${stem}.befunge`;
    await tab.openFile(name, encode("1.@\r\né\ufffd\n😀\rend\r\n"));
    await tab.page.keyboard.type("2");
    await tab.reload();
    assert.deepEqual(await tab.saveFile(), { name, bytes: encode("2.@\r\né\ufffd\n😀\rend\r\n") });
  }
});

testInBrowser("Save gives the file one extension, which matches the dialect", async (tab) => {
  await tab.openFile("a.b93", "@");
  const cases = [
    ["a.bf", "93", "a.bf"],
    ["a.bf", "98", "a.b98"],
    ["a", "93", "a.b93"],
    ["v1.2", "trefunge", "v1.2.t98"],
    ["", "98", "untitled.b98"],
  ];
  for (const [name, dialect, expected] of cases) {
    await tab.page.getByLabel("Name", { exact: true }).fill(name);
    await tab.page.getByLabel("Dialect").selectOption(dialect);
    assert.equal((await tab.saveFile()).name, expected);
  }
});

testInBrowser(
  "Save records a dialect that has no extension, or reports that it cannot",
  async (tab) => {
    await tab.openFile("a.bf", '"d"2*00p00g.@\n');
    await tab.page.getByLabel("Dialect").selectOption("93-wide");
    const savedText = await tab.getSavedText();
    assert.equal(savedText, '"d"2*00p00g.@\nfunge: dialect=93-wide\n');
    await tab.openFile("saved.bf", savedText);
    await tab.page.getByLabel("Dialect").selectOption("93-wide");
    assert.equal(await tab.getSavedText(), savedText);

    // This program can read any cell, so no position is safe for a directive.
    await tab.openFile("reader.bf", "&&g.@\n");
    await tab.page.getByLabel("Dialect").selectOption("93-wide");
    assert.equal(await tab.getSavedText(), "&&g.@\n");
    await tab.waitForText(tab.notice, "does not record its dialect");
  },
);
