// Draws the state of grid typing: the cursor, the selection, the other arm and the status.
import * as vscode from "vscode";
import type { Position, Range, TextEdit } from "vscode-languageclient/node";

import { CellPainter } from "./cellPainter";
import { toPosition, toRange } from "./server";

/** The result of `funge/type`. */
export interface TypeResult {
  edits: TextEdit[];
  position: Position;
  selection: Range[];
  otherArm: Position | null;
  isProtected: boolean;
  status: string;
  message: string | null;
  clipboard: string | null;
  needsSync: boolean;
}

export class TypingView {
  private readonly status = vscode.window.createStatusBarItem(
    "funge.grid",
    vscode.StatusBarAlignment.Right,
    102,
  );
  private readonly cursor = createCursorPainter(
    "funge.gridCursorBackground",
    "editorCursor.foreground",
  );
  private readonly protectedCursor = createCursorPainter(
    "funge.gridProtectedBackground",
    "editorError.foreground",
  );
  private readonly selection = new CellPainter({
    backgroundColor: new vscode.ThemeColor("editor.selectionBackground"),
  });
  private readonly otherArm = new CellPainter({
    borderStyle: "dashed",
    borderWidth: "1px",
    borderColor: new vscode.ThemeColor("funge.flowLine"),
  });
  private readonly originalCursorStyle: vscode.TextEditorCursorStyle | undefined;

  constructor(private readonly editor: vscode.TextEditor) {
    this.originalCursorStyle = editor.options.cursorStyle;
    // The editor's own cursor cannot be hidden, and cannot enter virtual space.
    editor.options = { cursorStyle: vscode.TextEditorCursorStyle.LineThin };
    this.status.name = "Funge grid typing";
    this.status.command = "funge.toggleGridTyping";
  }

  /** `caret` is the position in the text that is nearest to the cursor. */
  drawResult(result: TypeResult, caret: vscode.Position): void {
    const { position, selection, otherArm, isProtected, status, message } = result;
    const { editor } = this;
    const cursor = [this.getCellRange(position)];
    this.cursor.paintRows(editor, isProtected ? [] : cursor);
    this.protectedCursor.paintRows(editor, isProtected ? cursor : []);
    this.selection.paintRows(editor, selection.map(toRange));
    this.otherArm.paintRows(editor, otherArm ? [this.getCellRange(otherArm)] : []);

    const { Default, InCenter } = vscode.TextEditorRevealType;
    const isBelowText = position.line > caret.line;
    editor.revealRange(new vscode.Range(caret, caret), isBelowText ? InCenter : Default);
    this.status.text = `Grid: ${message ?? status}`;
    this.status.backgroundColor = message
      ? new vscode.ThemeColor("statusBarItem.warningBackground")
      : undefined;
    this.status.show();
  }

  drawComposition(text: string): void {
    this.status.text = `Grid: composing ${text}`;
  }

  dispose(): void {
    vscode.Disposable.from(
      this.status,
      this.cursor,
      this.protectedCursor,
      this.selection,
      this.otherArm,
    ).dispose();
    this.editor.options = { cursorStyle: this.originalCursorStyle };
  }

  private getCellRange(position: Position): vscode.Range {
    const start = toPosition(position);
    return new vscode.Range(start, start.translate(0, 1));
  }
}

function createCursorPainter(background: string, border: string): CellPainter {
  return new CellPainter({
    backgroundColor: new vscode.ThemeColor(background),
    borderStyle: "solid",
    borderWidth: "1px",
    borderColor: new vscode.ThemeColor(border),
  });
}
