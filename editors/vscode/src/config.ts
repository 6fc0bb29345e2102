// The server edits funge.toml through the editor. This reports the unsaved text back to it, and
// saves that file together with its program.
import * as path from "node:path";
import * as vscode from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";

import { isFunge } from "./languages";

const SAVE_DELAY_MS = 100;

function isConfig({ uri }: vscode.TextDocument): boolean {
  return uri.scheme === "file" && path.basename(uri.fsPath) === "funge.toml";
}

/** Not through the document selector, which would also make funge a formatter of TOML. */
export function synchronizeConfigs(client: LanguageClient): vscode.Disposable {
  const converter = client.code2ProtocolConverter;
  const createListener =
    (method: string, createParams: (document: vscode.TextDocument) => object) =>
    (document: vscode.TextDocument): void => {
      if (isConfig(document) && client.isRunning()) {
        void client.sendNotification(`textDocument/${method}`, createParams(document));
      }
    };
  const reportOpen = createListener("didOpen", (it) => converter.asOpenTextDocumentParams(it));
  const reportChange = createListener("didChange", (it) =>
    converter.asChangeTextDocumentParams(it),
  );
  const reportClose = createListener("didClose", (it) => converter.asCloseTextDocumentParams(it));
  vscode.workspace.textDocuments.forEach(reportOpen);
  return vscode.Disposable.from(
    vscode.workspace.onDidOpenTextDocument(reportOpen),
    vscode.workspace.onDidChangeTextDocument(({ document }) => reportChange(document)),
    vscode.workspace.onDidCloseTextDocument(reportClose),
  );
}

/** Saves funge.toml whenever its program has no unsaved changes, so that the two files agree. */
export function saveConfigsWithPrograms(): vscode.Disposable {
  return vscode.Disposable.from(
    vscode.workspace.onDidSaveTextDocument(saveConfigs),
    vscode.workspace.onDidChangeTextDocument(({ document }) => {
      const program = vscode.window.activeTextEditor?.document;
      // The same edit may still have to reach the program.
      if (program && isConfig(document)) setTimeout(() => saveConfigs(program), SAVE_DELAY_MS);
    }),
  );
}

function saveConfigs(program: vscode.TextDocument): void {
  if (program.isDirty || !isFunge(program)) return;
  for (const config of vscode.workspace.textDocuments.filter(isConfig)) {
    const directory = path.join(path.dirname(config.uri.fsPath), path.sep);
    if (config.isDirty && program.uri.fsPath.startsWith(directory)) void saveConfig(config);
  }
}

/**
 * An undo during the save returns the buffer to the version that VS Code still considers saved.
 * It then never writes that buffer, and discards it unless an editor shows it.
 */
async function saveConfig(config: vscode.TextDocument): Promise<void> {
  const savedText = config.getText();
  await config.save();
  const text = config.getText();
  if (text !== savedText && !config.isDirty) {
    await vscode.workspace.fs.writeFile(config.uri, Buffer.from(text));
  }
}
