// An invalid `funge.path` in real VS Code. Has the same requirements as editor.test.mjs.
import assert from "node:assert/strict";
import { test } from "node:test";

import which from "which";

import { startWorkbench, waitUntil } from "./workbench.mjs";

/** One command may show a second message shortly after the first. */
const SETTLE_MS = 2000;
const COMMANDS = [
  "Funge: Run in a Terminal",
  "Debug: Start Debugging",
  "Funge: Insert Row",
  "Funge: Toggle Grid Typing",
];

test("each error names a funge.path that is another program", async (context) => {
  const path = which.sync("true");
  const code = await startWorkbench(
    process.env.FUNGE_VSIX,
    { "a.bf": "@\n" },
    { "funge.path": path },
  );
  context.after(code.stop);
  // A failed command of the palette opens a dialog, and the others a notification.
  const messages = code.page.locator(".notification-list-item:visible, .monaco-dialog-box:visible");
  const hasText = `funge.path setting, "${path}", is not the funge program`;
  await code.openFile("a.bf");
  for (const command of [undefined, ...COMMANDS]) {
    if (command) await code.runCommand(command);
    await messages.filter({ hasText }).first().waitFor();
    await waitUntil(async () => {
      await code.page.keyboard.press("Escape");
      await code.page.waitForTimeout(SETTLE_MS);
      assert.equal(await messages.count(), 0);
    });
  }
  // A server that had started anyway would have inserted the row.
  assert.deepEqual(await code.readLines(), ["@", ""]);
});
