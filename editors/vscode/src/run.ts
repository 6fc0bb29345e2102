import * as path from "node:path";

import * as vscode from "vscode";

import { findBinary, getPermissionFlags } from "./binary";
import { getChosenDialect } from "./cursor";
import type { Server } from "./server";

const BROWSE_LABEL = "Browse...";

/** Runs as a task: no shell parses the file name, and the terminal outlives the program. */
export async function runInTerminal(
  context: vscode.ExtensionContext,
  server: Server,
  document = vscode.window.activeTextEditor?.document,
  inputFile?: vscode.Uri,
): Promise<void> {
  const dialect = document && (await getChosenDialect(server, document));
  const savedUri = document && (await vscode.workspace.save(document.uri));
  const binary = savedUri && (await findBinary(context));
  if (!savedUri || !binary) return;
  const flags = [
    ...getPermissionFlags(),
    ...(dialect ? ["--dialect", dialect] : []),
    ...(inputFile ? ["--input", inputFile.fsPath] : []),
  ];
  const execution = new vscode.ProcessExecution(binary, ["run", ...flags, "--", savedUri.fsPath], {
    cwd: path.dirname(savedUri.fsPath),
  });
  // VS Code identifies tasks by their definitions.
  const definition = { type: "funge", file: savedUri.fsPath };
  const scope = vscode.workspace.getWorkspaceFolder(savedUri) ?? vscode.TaskScope.Workspace;
  const task = new vscode.Task(
    definition,
    scope,
    path.basename(savedUri.fsPath),
    "funge",
    execution,
  );
  task.presentationOptions = { clear: true, echo: false, focus: true };
  await terminatePreviousRun(savedUri.fsPath);
  await vscode.tasks.executeTask(task);
}

export async function runWithInputFile(
  context: vscode.ExtensionContext,
  server: Server,
): Promise<void> {
  const document = vscode.window.activeTextEditor?.document;
  const inputFile = document && (await pickInputFile(document));
  if (inputFile) await runInTerminal(context, server, document, inputFile);
}

/** Offers the inputs of the program's tests, and then any file. An edited choice is saved. */
async function pickInputFile({
  uri,
  isUntitled,
}: vscode.TextDocument): Promise<vscode.Uri | undefined> {
  const directory = isUntitled ? undefined : vscode.Uri.joinPath(uri, "..");
  const entries = directory ? await vscode.workspace.fs.readDirectory(directory) : [];
  const testInputs = entries
    .map(([name]) => name)
    .filter((name) => name.startsWith(`${path.parse(uri.fsPath).name}.`) && name.endsWith(".in"));
  const title = "Input file";
  const choice =
    testInputs.length > 0
      ? await vscode.window.showQuickPick([...testInputs, BROWSE_LABEL], { title })
      : BROWSE_LABEL;
  if (!choice) return undefined;
  const [file] =
    choice === BROWSE_LABEL
      ? ((await vscode.window.showOpenDialog({ title, defaultUri: directory })) ?? [])
      : [vscode.Uri.joinPath(uri, "..", choice)];
  await vscode.workspace.textDocuments
    .find((it) => it.isDirty && it.uri.fsPath === file?.fsPath)
    ?.save();
  return file;
}

async function terminatePreviousRun(file: string): Promise<void> {
  const previousRun = vscode.tasks.taskExecutions.find(
    ({ task }) => task.definition.type === "funge" && task.definition.file === file,
  );
  if (!previousRun) return;
  await new Promise<void>((resolve) => {
    const listener = vscode.tasks.onDidEndTask(({ execution }) => {
      if (execution !== previousRun) return;
      listener.dispose();
      resolve();
    });
    previousRun.terminate();
  });
}
