import { execFile } from "node:child_process";
import { promisify } from "node:util";

import * as vscode from "vscode";
import which from "which";

const VERSION_TIMEOUT_MS = 10_000;
const REMEDY =
  'Install funge with "cargo install --path ." in a copy of its sources, or set funge.path to the executable.';

/** The absolute path of the funge program. The error names the setting, its value and the remedy. */
export async function resolveBinary(context: vscode.ExtensionContext): Promise<string> {
  const configuredPath = vscode.workspace.getConfiguration("funge").get<string>("path");
  if (!configuredPath) {
    const binaryPath =
      (await which(context.asAbsolutePath("bin/funge"), { nothrow: true })) ??
      (await which("funge", { nothrow: true }));
    if (binaryPath) return binaryPath;
    throw new Error(`The funge program is not on PATH. ${REMEDY}`);
  }
  const binaryPath = await which(configuredPath, { nothrow: true });
  if (binaryPath && (await isFungeBinary(binaryPath))) return binaryPath;
  const reason = binaryPath ? "is not the funge program" : "is not an executable file";
  throw new Error(`The funge.path setting, "${configuredPath}", ${reason}. ${REMEDY}`);
}

/** As `resolveBinary`, but shows the error instead of throwing it. */
export async function findBinary(context: vscode.ExtensionContext): Promise<string | undefined> {
  try {
    return await resolveBinary(context);
  } catch (error) {
    void showBinaryError(error as Error);
    return undefined;
  }
}

/** Another program would fail later, with errors about the protocol that do not name it. */
async function isFungeBinary(path: string): Promise<boolean> {
  const execution = promisify(execFile)(path, ["--version"], { timeout: VERSION_TIMEOUT_MS });
  execution.child.stdin?.end();
  return execution.then(
    ({ stdout }) => stdout.startsWith("funge "),
    () => false,
  );
}

async function showBinaryError({ message }: Error): Promise<void> {
  if (await vscode.window.showErrorMessage(message, "Open Settings")) {
    await vscode.commands.executeCommand("workbench.action.openSettings", "funge.path");
  }
}

/** The setting has machine scope, so that no file in a repository can grant a permission. */
export function getPermissionFlags(): string[] {
  const permissions = vscode.workspace.getConfiguration("funge").get<string[]>("permissions", []);
  return permissions.map((permission) => `--allow-${permission}`);
}
