// The Test Explorer in real VS Code. Has the same requirements as editor.test.mjs.
import assert from "node:assert/strict";
import { test } from "node:test";

import { startWorkbench, waitUntil } from "./workbench.mjs";

const FILES = {
  "double.bf": "&2*.@\n",
  "double.in": "21\n",
  "double.out": "42 ",
  "square.bf": "&:+.@\n",
  "square.in": "5\n",
  "square.out": "25 ",
};
const SETTINGS = {
  "testing.automaticallyOpenPeekView": "never",
  "testing.automaticallyOpenTestResults": "neverOpen",
  "testing.openTesting": "neverOpen",
};

test("the Test Explorer lists tests, shows a failure's outputs, and debugs at its step", async (context) => {
  const code = await startWorkbench(process.env.FUNGE_VSIX, FILES, SETTINGS);
  context.after(code.stop);
  const getRow = (name) =>
    code.page.locator(".test-explorer .monaco-list-row", { hasText: name }).first();
  const waitForState = (name, state) =>
    waitUntil(async () => assert.match(await getRow(name).getAttribute("aria-label"), state));

  await code.openFile("square.bf");
  await code.waitForElement(".statusbar-item", "dialect 93");
  await code.runCommand("Focus on Test Explorer View");
  await getRow("double.bf").waitFor();
  await getRow("square.bf").waitFor();

  await code.runCommand("Test: Run All Tests");
  await waitForState("double.bf", /Passed/);
  await waitForState("square.bf", /Failed/);

  await code.page.getByText("10 != 25").first().waitFor();

  await code.runCommand("Test: Debug Failed Tests");
  await code.waitForElement(".debug-call-stack .monaco-list-row", "(3, 0)");
});
