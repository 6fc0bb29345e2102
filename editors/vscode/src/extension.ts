import * as vscode from "vscode";

import { saveConfigsWithPrograms } from "./config";
import { registerCursorDecorations } from "./cursor";
import { describeAdjacentCells, registerDebugger } from "./debugging";
import { DeadCodeDecorator } from "./deadCode";
import { registerDebugDecorations } from "./playfield";
import { registerRectangleCommands } from "./rectangles";
import { registerRefactoringCommands } from "./refactoring";
import { runInTerminal, runWithInputFile } from "./run";
import { Server } from "./server";
import { DebugStateTracker } from "./debugState";
import { TestExplorer } from "./testing";
import { GridTyping } from "./typing";

let activeServer: Server | undefined;

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  const deadCode = new DeadCodeDecorator();
  const debugState = new DebugStateTracker();
  const server = (activeServer = new Server(context, {
    handleDiagnostics: (uri, diagnostics, next) =>
      next(uri, deadCode.extractDeadRanges(uri, diagnostics)),
    provideHover: (document, position, token, next) =>
      debugState.getState(document)
        ? describeAdjacentCells(document, position, token, next)
        : next(document, position, token),
  }));
  const typing = new GridTyping(server);
  context.subscriptions.push(
    deadCode,
    deadCode.registerDecorations(server),
    registerCursorDecorations(server, deadCode.onDidAnalyse, typing),
    typing,
    registerRectangleCommands(server, typing),
    registerRefactoringCommands(server, typing),
    saveConfigsWithPrograms(),
    registerDebugger(context, server),
    debugState,
    new TestExplorer(context),
    registerDebugDecorations(debugState),
    vscode.commands.registerCommand("funge.run", () => runInTerminal(context, server)),
    vscode.commands.registerCommand("funge.runWithInput", () => runWithInputFile(context, server)),
    vscode.commands.registerCommand("funge.restartServer", () => server.restart()),
    vscode.workspace.onDidChangeConfiguration(async (change) => {
      if (change.affectsConfiguration("funge.path")) await server.restart();
    }),
  );
  await server.restart();
}

export async function deactivate(): Promise<void> {
  await activeServer?.stop();
}
