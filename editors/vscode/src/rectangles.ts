// Cutting, copying and pasting rectangles, and the outline of the selected one outside grid typing.
import * as vscode from "vscode";
import type { Range, TextEdit } from "vscode-languageclient/node";

import { CellPainter } from "./cellPainter";
import { isFunge } from "./languages";
import { applyEdits, type Server } from "./server";
import type { GridTyping } from "./typing";

export function registerRectangleCommands(server: Server, typing: GridTyping): vscode.Disposable {
  async function runAction(action: string): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    if (!editor) return;
    if (typing.isActiveIn(editor.document)) return typing.sendInput({ key: action });
    await server.requireRunning();
    const range = getSelectedRectangle(editor);
    const text = action === "paste" ? await vscode.env.clipboard.readText() : undefined;
    const result = await server.sendRequest<{ edits: TextEdit[]; text: string | null }>(
      "funge/rectangle",
      editor.document,
      { range, action, text },
    );
    if (!result) return;
    if (result.text !== null) await vscode.env.clipboard.writeText(result.text);
    await applyEdits(editor, result.edits);
    if (action !== "copy") {
      const { line, character } = range.start;
      editor.selection = new vscode.Selection(line, character, line, character);
    }
  }

  const outline = new CellPainter({
    borderStyle: "dotted",
    borderWidth: "1px 0",
    borderColor: new vscode.ThemeColor("editorCursor.foreground"),
  });
  function drawOutline({ textEditor }: vscode.TextEditorSelectionChangeEvent): void {
    if (!isFunge(textEditor.document)) return;
    const { start, end } = getSelectedRectangle(textEditor);
    const isDrawn = !textEditor.selection.isSingleLine && !typing.isActiveIn(textEditor.document);
    const right = Math.max(end.character, start.character + 1);
    const rows = Array.from(
      { length: isDrawn ? end.line - start.line + 1 : 0 },
      (_, index) =>
        new vscode.Range(start.line + index, start.character, start.line + index, right),
    );
    outline.paintRows(textEditor, rows);
  }

  return vscode.Disposable.from(
    outline,
    vscode.window.onDidChangeTextEditorSelection(drawOutline),
    ...["cut", "copy", "paste"].map((action) =>
      vscode.commands.registerCommand(`funge.${action}Rectangle`, () => runAction(action)),
    ),
  );
}

/**
 * The ends of a selection are opposite corners, and a column selection is one selection per line.
 * A selection of the whole text gives its bounding box.
 */
export function getSelectedRectangle({
  document,
  selection,
  selections,
}: vscode.TextEditor): Range {
  const lastLine = document.lineAt(document.lineCount - 1);
  if (!selection.isEmpty && selection.isEqual(lastLine.range.with(new vscode.Position(0, 0)))) {
    const lines = document
      .getText()
      .replace(/\r?\n$/, "")
      .split(/\r?\n/);
    const width = lines.reduce((maximum, line) => Math.max(maximum, line.length), 0);
    return { start: { line: 0, character: 0 }, end: { line: lines.length - 1, character: width } };
  }
  const corners = selections.flatMap(({ start, end }) => [start, end]);
  const [lines, characters] = [corners.map((it) => it.line), corners.map((it) => it.character)];
  return {
    start: { line: Math.min(...lines), character: Math.min(...characters) },
    end: { line: Math.max(...lines), character: Math.max(...characters) },
  };
}
