// Starts `funge dap`, and focuses the Debug Console when the program requests input.
import * as vscode from "vscode";
import type { ProvideHoverSignature } from "vscode-languageclient/node";

import { findBinary, getPermissionFlags } from "./binary";
import { getChosenDialect } from "./cursor";
import { isFunge } from "./languages";
import type { Server } from "./server";

const FOCUS_CONSOLE_COMMAND = "workbench.debug.action.focusRepl";

export function registerDebugger(
  context: vscode.ExtensionContext,
  server: Server,
): vscode.Disposable {
  return vscode.Disposable.from(
    vscode.debug.registerDebugAdapterDescriptorFactory("funge", {
      async createDebugAdapterDescriptor() {
        const binary = await findBinary(context);
        return binary
          ? new vscode.DebugAdapterExecutable(binary, ["dap", ...getPermissionFlags()])
          : undefined;
      },
    }),
    vscode.debug.registerDebugConfigurationProvider("funge", {
      async resolveDebugConfiguration(_folder, requested) {
        // Checked first, because VS Code would hide a later error behind its own dialog.
        if (!(await findBinary(context))) return undefined;
        const configuration = requested.type
          ? requested
          : await createDefaultConfiguration(requested, server);
        // The Debug Console shows the output, and the terminal panel may be hiding it.
        return configuration && { internalConsoleOptions: "openOnSessionStart", ...configuration };
      },
    }),
    vscode.debug.onDidReceiveDebugSessionCustomEvent(async ({ session, event }) => {
      if (session.type === "funge" && event === "funge/input") {
        await vscode.commands.executeCommand(FOCUS_CONSOLE_COMMAND);
      }
    }),
    vscode.commands.registerCommand("funge.endInput", () =>
      vscode.debug.activeDebugSession?.customRequest("funge/input", { end: true }),
    ),
  );
}

/**
 * While a program is stopped, VS Code requests a hover at the character boundary nearest to the
 * mouse, not at the character under it. This returns the hovers of both adjacent cells, left first.
 */
export async function describeAdjacentCells(
  document: vscode.TextDocument,
  position: vscode.Position,
  token: vscode.CancellationToken,
  provideHover: ProvideHoverSignature,
): Promise<vscode.Hover | undefined> {
  const positions = position.character > 0 ? [position.translate(0, -1), position] : [position];
  const hovers = await Promise.all(positions.map(async (it) => provideHover(document, it, token)));
  const contents = hovers.flatMap((hover) => hover?.contents ?? []);
  const range = new vscode.Range(positions[0] ?? position, position.translate(0, 1));
  return contents.length > 0 ? new vscode.Hover(contents, range) : undefined;
}

/** The configuration for F5 without a launch.json. Sets `stopOnEntry` if there is no breakpoint. */
async function createDefaultConfiguration(
  requested: vscode.DebugConfiguration,
  server: Server,
): Promise<vscode.DebugConfiguration | undefined> {
  const document = vscode.window.activeTextEditor?.document;
  const dialect = document && (await getChosenDialect(server, document));
  const savedUri = document && isFunge(document) && (await vscode.workspace.save(document.uri));
  if (!savedUri) return undefined;
  const hasBreakpoint = vscode.debug.breakpoints.some(
    (it) =>
      it.enabled &&
      (it instanceof vscode.SourceBreakpoint ? it.location.uri.fsPath === savedUri.fsPath : true),
  );
  return {
    ...requested,
    type: "funge",
    request: "launch",
    name: "Debug this file",
    dialect,
    program: savedUri.fsPath,
    cwd: vscode.Uri.joinPath(savedUri, "..").fsPath,
    stopOnEntry: !hasBreakpoint,
  };
}
