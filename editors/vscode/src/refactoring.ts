// Commands for the server's refactorings. The server applies the edits, or displays the error.
import * as vscode from "vscode";
import type { Position, Range } from "vscode-languageclient/node";

import { createOverlay } from "./overlay";
import { getSelectedRectangle } from "./rectangles";
import { type Server, toRange } from "./server";
import type { GridTyping } from "./typing";

const SELECTION_ACTIONS = [
  "insertRow",
  "deleteRow",
  "insertColumn",
  "deleteColumn",
  "mirror",
  "rotate",
  "shrink",
];

export function registerRefactoringCommands(server: Server, typing: GridTyping): vscode.Disposable {
  let pendingMove: BlockMovePreview | undefined;
  function cancelMove(): void {
    pendingMove?.dispose();
    pendingMove = undefined;
  }
  const registerCommand = (
    name: string,
    handler: (editor: vscode.TextEditor, range: Range) => Promise<void> | void,
  ): vscode.Disposable =>
    vscode.commands.registerCommand(`funge.${name}`, async () => {
      await server.requireRunning();
      const editor = vscode.window.activeTextEditor;
      return (
        editor && handler(editor, (await typing.getRectangle()) ?? getSelectedRectangle(editor))
      );
    });
  return vscode.Disposable.from(
    ...SELECTION_ACTIONS.map((action) =>
      registerCommand(action, (editor, range) => requestRefactoring(editor, { action, range })),
    ),
    registerCommand("makeRoom", makeRoom),
    registerCommand("moveBlock", (editor, range) => {
      cancelMove();
      pendingMove = new BlockMovePreview(editor, range);
    }),
    vscode.commands.registerCommand("funge.nudgeBlock", ({ x, y }: { x: number; y: number }) =>
      pendingMove?.moveBy(x, y),
    ),
    registerCommand("placeBlock", async (editor) => {
      const move = pendingMove;
      cancelMove();
      if (move)
        await requestRefactoring(editor, {
          action: "move",
          range: move.block,
          to: move.destination,
        });
    }),
    registerCommand("cancelMove", cancelMove),
    vscode.window.onDidChangeActiveTextEditor(cancelMove),
    vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
      if (document === pendingMove?.editor.document && contentChanges.length > 0) cancelMove();
    }),
    new vscode.Disposable(cancelMove),
  );
}

async function requestRefactoring(editor: vscode.TextEditor, params: object): Promise<void> {
  const selection = await vscode.commands.executeCommand<Range | null>("funge.refactor", {
    uri: editor.document.uri.toString(),
    ...params,
  });
  if (selection) {
    const { start, end } = toRange(selection);
    editor.selection = new vscode.Selection(start, end);
  }
}

async function makeRoom(editor: vscode.TextEditor, range: Range): Promise<void> {
  const count = await vscode.window.showInputBox({
    title: "Make room on the path, before this cell",
    prompt: "Cell count",
    value: "1",
    validateInput: (text) =>
      /^[1-9]\d{0,3}$/.test(text) ? undefined : "Expected an integer from 1 to 9999.",
  });
  if (count) await requestRefactoring(editor, { action: "makeRoom", range, count: Number(count) });
}

/** Previews `block` at `destination`. The text changes only when the move is confirmed. */
class BlockMovePreview {
  destination: Position;
  private readonly decoration = vscode.window.createTextEditorDecorationType({});
  private readonly statusItem = vscode.window.createStatusBarItem(vscode.StatusBarAlignment.Left);

  constructor(
    readonly editor: vscode.TextEditor,
    readonly block: Range,
  ) {
    this.destination = this.block.start;
    void vscode.commands.executeCommand("setContext", "funge.movingBlock", true);
    this.moveBy(0, 0);
    this.statusItem.show();
  }

  moveBy(x: number, y: number): void {
    const { document } = this.editor;
    const { start, end } = this.block;
    const destination = (this.destination = {
      line: Math.max(0, this.destination.line + y),
      character: Math.max(0, this.destination.character + x),
    });
    const [deltaX, deltaY] = [
      destination.character - start.character,
      destination.line - start.line,
    ];
    this.statusItem.text = `Move by (${deltaX}, ${deltaY}): arrow keys, Enter to place, Escape to cancel`;
    const width = Math.max(1, end.character - start.character);
    const lastLine = Math.min(end.line, document.lineCount - 1 - deltaY);
    const cells: vscode.DecorationOptions[] = [];
    for (let line = start.line; line <= lastLine; line++) {
      const row = document.lineAt(line).text.slice(start.character, start.character + width);
      for (const [index, text] of Array.from(row.padEnd(width)).entries()) {
        cells.push(
          createOverlay(document, line + deltaY, destination.character + index, {
            contentText: text === " " ? "\u00a0" : text,
            color: new vscode.ThemeColor("editor.background"),
            backgroundColor: new vscode.ThemeColor("editor.foreground"),
          }),
        );
      }
    }
    this.editor.setDecorations(this.decoration, cells);
  }

  dispose(): void {
    this.decoration.dispose();
    this.statusItem.dispose();
    void vscode.commands.executeCommand("setContext", "funge.movingBlock", false);
  }
}
