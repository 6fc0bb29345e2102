// Needs code-server and chromium on PATH, and FUNGE_VSIX set to a package with a bundled binary.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";

import { waitUntil, startWorkbench } from "./workbench.mjs";

const PROGRAM = "&02p02g2*v\n       @.<\nn\n";
const FILES = {
  "named/double.bf": PROGRAM,
  "named/funge.toml": '[programs."double.bf"]\nnames = ["0,2 total"] # sum\n',
  "fresh/unbounded.bf": "&01p&&g.@\n",
};

let code;
before(async () => {
  code = await startWorkbench(process.env.FUNGE_VSIX, FILES, { "files.autoSave": "off" });
});
after(() => code?.stop());

const readFile = (name) => readFileSync(join(code.directory, name), "utf8");
const waitForFile = (name, pattern) => waitUntil(() => assert.match(readFile(name), pattern));
const waitForLines = (pattern) =>
  waitUntil(async () => assert.match((await code.readLines()).join("\n"), pattern));

test("funge.toml is refactored, saved and undone together with its program", async () => {
  await code.openFile("double.bf");
  await waitForLines(/02g reads total/);
  await code.goToPosition(2, 1);
  await code.runCommand("Funge: Insert Row");
  await waitForLines(/03g reads total/);
  await code.page.keyboard.press("Control+s");
  await waitForFile("named/double.bf", /^&03p03g/);
  await waitForFile("named/funge.toml", /"0,3 total"\] # sum/);

  await code.page.keyboard.press("Control+z");
  await waitForLines(/02g reads total/);
  await code.page.keyboard.press("Control+s");
  await waitForFile("named/funge.toml", /"0,2 total"\] # sum/);
  await waitUntil(() => assert.equal(readFile("named/double.bf"), PROGRAM));
});

test("a rename that needs funge.toml creates it, and takes effect at once", async () => {
  await code.openFile("unbounded.bf");
  await code.goToPosition(1, 4);
  await code.page.keyboard.press("F2");
  await code.page.locator(".rename-input:visible").fill("size");
  await code.page.keyboard.press("Enter");
  await waitForLines(/writes size/);
  await waitForFile("fresh/funge.toml", /0,1 size/);
});
