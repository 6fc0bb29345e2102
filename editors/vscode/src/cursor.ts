// The decorations that depend on the cursor: the status bar, the path under it, and the edge of the playfield.
import * as vscode from "vscode";
import type { Position, Range } from "vscode-languageclient/node";

import { isFunge } from "./languages";
import { createOverlay } from "./overlay";
import { toProtocolPosition, type Server, toRange } from "./server";
import type { GridTyping } from "./typing";

/** The result of `funge/cursor`. */
interface CursorInfo {
  dialect: string;
  chosenDialect: string | null;
  inference: string | null;
  unchecked: { percent: number; message: string; position: Position | null } | null;
  cell: string | null;
  playfield: { width: number; lastLine: number } | null;
  steps: Range[];
  blanks: { position: Position; isVertical: boolean }[];
}

/** The dialect, if it was chosen in the editor and so has to be passed to a run. */
export async function getChosenDialect(
  server: Server,
  document: vscode.TextDocument,
): Promise<string | undefined> {
  const position = { line: 0, character: 0 };
  const cursor = await server.sendRequest<CursorInfo>("funge/cursor", document, { position });
  return cursor?.chosenDialect ?? undefined;
}

export function registerCursorDecorations(
  server: Server,
  onDidAnalyse: vscode.Event<unknown>,
  typing: GridTyping,
): vscode.Disposable {
  const uncheckedItem = vscode.window.createStatusBarItem(
    "funge.unchecked",
    vscode.StatusBarAlignment.Right,
    100.9,
  );
  uncheckedItem.name = "Funge code that was not checked";
  const statusItem = vscode.window.createStatusBarItem(
    "funge.cell",
    vscode.StatusBarAlignment.Right,
    101,
  );
  statusItem.name = "Funge cell and dialect";
  const stepDecoration = vscode.window.createTextEditorDecorationType({
    backgroundColor: new vscode.ThemeColor("funge.pathBackground"),
    rangeBehavior: vscode.DecorationRangeBehavior.ClosedClosed,
  });
  const flowLineDecoration = vscode.window.createTextEditorDecorationType({});
  const lastRowDecoration = vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    borderStyle: "dashed",
    borderWidth: "0 0 1px 0",
    borderColor: new vscode.ThemeColor("editorRuler.foreground"),
  });

  function drawDecorations(editor: vscode.TextEditor, cursor: CursorInfo): void {
    const { document } = editor;
    const dialect = `dialect ${cursor.dialect}${cursor.inference ? " (inferred)" : ""}`;
    statusItem.text = [cursor.cell, dialect].filter(Boolean).join("  ");
    statusItem.tooltip =
      cursor.inference ??
      "The cell under the cursor, as g and p address it, and the file's dialect";
    statusItem.show();
    updateUncheckedItem(uncheckedItem, document, cursor);
    const path = vscode.workspace.getConfiguration("funge").get("flowLines") ? cursor : undefined;
    editor.setDecorations(stepDecoration, (path?.steps ?? []).map(toRange));
    editor.setDecorations(
      flowLineDecoration,
      (path?.blanks ?? []).map(({ position, isVertical }) =>
        createOverlay(document, position.line, position.character, {
          contentText: isVertical ? "│" : "─",
          color: new vscode.ThemeColor("funge.flowLine"),
        }),
      ),
    );
    const line = cursor.playfield?.lastLine ?? Infinity;
    editor.setDecorations(
      lastRowDecoration,
      line < document.lineCount ? [document.lineAt(line).range] : [],
    );
  }

  let pendingRequest = new vscode.CancellationTokenSource();
  async function refreshDecorations(): Promise<void> {
    pendingRequest.cancel();
    pendingRequest = new vscode.CancellationTokenSource();
    const { token } = pendingRequest;
    const editor = vscode.window.activeTextEditor;
    if (!editor || !isFunge(editor.document))
      return [statusItem, uncheckedItem].forEach((it) => it.hide());
    const position = toProtocolPosition(typing.getCursor(editor) ?? editor.selection.active);
    // A request fails when a newer one cancels it, or when the server restarts.
    const cursor = await server
      .sendRequest<CursorInfo>("funge/cursor", editor.document, { position }, token)
      .catch(() => undefined);
    if (cursor && !token.isCancellationRequested) drawDecorations(editor, cursor);
  }

  return vscode.Disposable.from(
    statusItem,
    uncheckedItem,
    stepDecoration,
    flowLineDecoration,
    lastRowDecoration,
    vscode.window.onDidChangeActiveTextEditor(refreshDecorations),
    vscode.window.onDidChangeTextEditorSelection(refreshDecorations),
    onDidAnalyse(refreshDecorations),
    typing.onDidCompleteInput(refreshDecorations),
  );
}

function updateUncheckedItem(
  item: vscode.StatusBarItem,
  document: vscode.TextDocument,
  { unchecked }: CursorInfo,
): void {
  if (!unchecked) return item.hide();
  item.text = `$(info) ${unchecked.percent}% not checked`;
  item.tooltip = unchecked.message;
  const selection =
    unchecked.position && toRange({ start: unchecked.position, end: unchecked.position });
  item.command = {
    title: "Show where",
    command: "vscode.open",
    arguments: [document.uri, { selection }],
  };
  item.show();
}
