import * as vscode from "vscode";

/**
 * A decoration over one cell that has zero layout width, so that the grid never shifts. `character`
 * may be past the end of `line`.
 */
export function createOverlay(
  document: vscode.TextDocument,
  line: number,
  character: number,
  style: vscode.ThemableDecorationAttachmentRenderOptions,
): vscode.DecorationOptions {
  // An inlay hint has width at the end of the line, so the anchor must precede the last character.
  const lastCharacter = Math.max(0, document.lineAt(line).text.search(/.$/su));
  const anchor = new vscode.Position(line, Math.min(character, lastCharacter));
  const columnOffset = character - anchor.character;
  return {
    range: new vscode.Range(anchor, anchor),
    renderOptions: {
      before: {
        // A positioned element is painted over the text and the hint that follow it.
        textDecoration: "none; position: relative",
        ...style,
        width: "1ch",
        margin: `0 ${-columnOffset - 1}ch 0 ${columnOffset}ch`,
      },
    },
  };
}
