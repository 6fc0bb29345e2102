// Grays the text that no known path reaches, in every theme.
import * as vscode from "vscode";
import type { Range } from "vscode-languageclient/node";

import { isFunge } from "./languages";
import { type Server, toRange } from "./server";

/**
 * Dead cells are reported as hints, which are drawn here and not passed to VS Code. It would show
 * a hint's message on the live cells next to it, and draws only 500 diagnostics.
 */
export class DeadCodeDecorator implements vscode.Disposable {
  private readonly deadRanges = new Map<string, vscode.Range[]>();
  private readonly analysisEmitter = new vscode.EventEmitter<vscode.Uri>();
  /** Fires whenever the server has a new analysis. */
  readonly onDidAnalyse = this.analysisEmitter.event;

  /** Stores the ranges of the dead-cell hints, and returns the remaining diagnostics. */
  extractDeadRanges(uri: vscode.Uri, diagnostics: vscode.Diagnostic[]): vscode.Diagnostic[] {
    const isDead = ({ tags }: vscode.Diagnostic): boolean =>
      tags?.includes(vscode.DiagnosticTag.Unnecessary) ?? false;
    const ranges = diagnostics.filter(isDead).map(({ range }) => range);
    if (ranges.length > 0) this.deadRanges.set(uri.toString(), ranges);
    else this.deadRanges.delete(uri.toString());
    this.analysisEmitter.fire(uri);
    return diagnostics.filter((diagnostic) => !isDead(diagnostic));
  }

  registerDecorations(server: Server): vscode.Disposable {
    const createDecorationType = (colour: string): vscode.TextEditorDecorationType =>
      vscode.window.createTextEditorDecorationType({
        color: new vscode.ThemeColor(colour),
        rangeBehavior: vscode.DecorationRangeBehavior.ClosedClosed,
      });
    const [deadDecoration, unprovedDecoration] = [
      createDecorationType("funge.deadForeground"),
      createDecorationType("funge.unprovedForeground"),
    ];
    const refreshEditor = async (editor: vscode.TextEditor): Promise<void> => {
      const { document } = editor;
      editor.setDecorations(deadDecoration, this.deadRanges.get(document.uri.toString()) ?? []);
      if (!isFunge(document)) return editor.setDecorations(unprovedDecoration, []);
      // The request fails if an edit cancels it, and that edit triggers another refresh.
      const ranges = await server
        .sendRequest<Range[]>("funge/unproved", document, {})
        .catch(() => null);
      if (ranges) editor.setDecorations(unprovedDecoration, ranges.map(toRange));
    };
    return vscode.Disposable.from(
      deadDecoration,
      unprovedDecoration,
      this.onDidAnalyse((uri) => {
        for (const editor of vscode.window.visibleTextEditors) {
          if (editor.document.uri.toString() === uri.toString()) void refreshEditor(editor);
        }
      }),
      vscode.window.onDidChangeVisibleTextEditors((editors) =>
        Promise.all(editors.map(refreshEditor)),
      ),
    );
  }

  dispose(): void {
    this.analysisEmitter.dispose();
  }
}
