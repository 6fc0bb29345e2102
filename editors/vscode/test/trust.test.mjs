import { test } from "node:test";

import { startWorkbench } from "./workbench.mjs";

test("a workspace chooses the program only once it is trusted, and a missing one is explained", async (context) => {
  const files = {
    "a.bf": "@ note\n",
    ".vscode/settings.json": '{ "funge.path": "no-such-program" }',
  };
  const code = await startWorkbench(process.env.FUNGE_VSIX, files, {
    "security.workspace.trust.enabled": true,
    "security.workspace.trust.startupPrompt": "never",
  });
  context.after(code.stop);
  await code.waitForElement(".statusbar-item", "Restricted Mode");
  await code.openFile("a.bf");
  await code.waitForElement(".statusbar-item", "dialect 93");

  await code.runCommand("Workspaces: Manage Workspace Trust");
  await code.page.getByRole("button", { name: /^Trust(,|$)/ }).click();
  await code.waitForElement(".notification-list-item", "cargo install");
});
