import * as vscode from "vscode";

/** Paints ranges of cells, which may lie past the end of a line or below the last line. */
export class CellPainter {
  private readonly textType: vscode.TextEditorDecorationType;
  /** One type for each geometry of virtual cells, keyed by its CSS. */
  private virtualTypes = new Map<string, vscode.TextEditorDecorationType>();

  constructor(private readonly style: vscode.DecorationRenderOptions) {
    const rangeBehavior = vscode.DecorationRangeBehavior.ClosedClosed;
    this.textType = vscode.window.createTextEditorDecorationType({ ...style, rangeBehavior });
  }

  /** Replaces the painted cells. Each of `rows` lies within one line. */
  paintRows(editor: vscode.TextEditor, rows: vscode.Range[]): void {
    const { document } = editor;
    const textRanges: vscode.Range[] = [];
    const virtualRanges = new Map<string, vscode.Range[]>();
    for (const { start, end } of rows) {
      const line = document.lineAt(Math.min(start.line, document.lineCount - 1));
      const rowOffset = start.line - line.lineNumber;
      const length = rowOffset > 0 ? 0 : line.text.length;
      if (start.character < length)
        textRanges.push(document.validateRange(new vscode.Range(start, end)));
      const left = Math.max(start.character, length);
      if (left >= end.character) continue;
      const css = `left: ${left}ch !important; width: ${end.character - left}ch !important; translate: 0 ${rowOffset * 100}%`;
      const ranges = virtualRanges.get(css) ?? [];
      virtualRanges.set(css, ranges);
      ranges.push(line.range);
    }
    editor.setDecorations(this.textType, textRanges);

    const previousTypes = this.virtualTypes;
    this.virtualTypes = new Map();
    for (const [css, ranges] of virtualRanges) {
      const type = previousTypes.get(css) ?? this.createVirtualType(css);
      previousTypes.delete(css);
      this.virtualTypes.set(css, type);
      editor.setDecorations(type, ranges);
    }
    previousTypes.forEach((type) => type.dispose());
  }

  dispose(): void {
    [this.textType, ...this.virtualTypes.values()].forEach((type) => type.dispose());
  }

  /** VS Code has no virtual space, so a whole-line decoration is resized through a CSS value. */
  private createVirtualType(css: string): vscode.TextEditorDecorationType {
    return vscode.window.createTextEditorDecorationType({
      ...this.style,
      isWholeLine: true,
      borderSpacing: `0; ${css}`,
    });
  }
}
