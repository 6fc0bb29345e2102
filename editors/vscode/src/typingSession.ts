// Grid typing in one editor. The server owns the text: this reports events, and applies its edits.
import * as vscode from "vscode";
import type { Position } from "vscode-languageclient/node";

import { applyEdits, toProtocolPosition, type Server, toPosition } from "./server";
import { type TypeResult, TypingView } from "./typingView";
import type { HistoryCommand, VersionLog } from "./versionLog";

/** The fields of `funge/type` that describe a key. */
export interface Input {
  key: string;
  text?: string;
  direction?: string;
  extend?: boolean;
  position?: Position;
}

/** A request is repeated if the document changes before its edits are applied. */
const MAX_ATTEMPT_COUNT = 20;

let nextRequestId = 0;

/** The asynchronous methods must not run concurrently. */
export class TypingSession {
  readonly view: TypingView;
  lastResult: TypeResult | undefined;
  /** The text after the last result. Saving an untitled document empties the document itself. */
  lastText = "";
  /** The latest change that this session did not make and has yet to report. */
  private externalChange: HistoryCommand | "edit" | undefined;
  private isApplyingEdits = false;
  /** The editor's own selection, as this session last set or accepted it. */
  private expectedSelection: vscode.Selection;
  /** The editor's carets since the rectangle was started. Dragging continues from any of them. */
  private dragAnchors: vscode.Position[] = [];

  constructor(
    private readonly server: Server,
    readonly editor: vscode.TextEditor,
    private readonly versionLog: VersionLog,
    /** May lie in virtual space. */
    public cursor: vscode.Position,
  ) {
    this.view = new TypingView(editor);
    this.expectedSelection = editor.selection;
  }

  /** Returns whether the change needs a `sync`. */
  recordChange(command: HistoryCommand | undefined): boolean {
    if (this.isApplyingEdits && !command) return false;
    this.externalChange = command ?? "edit";
    return true;
  }

  async syncChanges(): Promise<void> {
    if (this.externalChange) await this.sendInput({ key: "sync" });
  }

  /** Reports a click or a drag. */
  async followMouse(selections: readonly vscode.Selection[]): Promise<void> {
    const [first, last] = [selections[0], selections.at(-1)];
    if (first && last) await this.selectRange(first.anchor, last.active, false);
  }

  /** Reports a move by one of the editor's commands, such as Go to Line or Find. */
  async followSelection(): Promise<void> {
    const isExpected = (): boolean =>
      this.editor.selections.length === 1 && this.editor.selection.isEqual(this.expectedSelection);
    if (isExpected()) return;
    // An edit also moves the selection, and its two events may come in either order.
    await waitForPendingEvents();
    if (isExpected() || this.externalChange) return;
    const { anchor, active, isEmpty, isSingleLine } = this.editor.selection;
    // Find Next continues from the selection of the previous match.
    const keepsSelection = isSingleLine && !isEmpty && this.editor.selections.length === 1;
    if (keepsSelection) this.expectedSelection = this.editor.selection;
    this.dragAnchors = [];
    await this.selectRange(anchor, active, keepsSelection);
  }

  async sendInput(input: Input, keepsSelection = false): Promise<void> {
    const { document } = this.editor;
    const params = { id: nextRequestId++, position: toProtocolPosition(this.cursor), ...input };
    for (let attempt = 0; attempt < MAX_ATTEMPT_COUNT; attempt++) {
      if (!this.isEditorOpen()) return;
      const { change, version } = await this.describeChange();
      if (document.version !== version) continue;
      const result = await this.server.sendRequest<TypeResult>("funge/type", document, {
        ...params,
        change,
      });
      if (!result || document.version !== version || !this.isEditorOpen()) continue;
      this.externalChange = undefined;
      if (!(await this.applyResultEdits(result))) continue;
      this.versionLog.acceptCurrentVersion();
      this.lastText = document.getText();
      if (result.clipboard !== null) await vscode.env.clipboard.writeText(result.clipboard);
      this.showResult(result, keepsSelection, input.extend);
      if (result.needsSync && !result.message) await this.sendInput({ key: "sync" });
      return;
    }
    await this.server.requireRunning();
    throw new Error(
      `Grid typing could not apply "${input.key}" in ${MAX_ATTEMPT_COUNT} attempts. Press Escape to end it.`,
    );
  }

  async dispose(): Promise<void> {
    this.view.dispose();
    if (this.editor.document.isClosed) return;
    const params = { key: "end", position: toProtocolPosition(this.cursor) };
    await this.server.sendRequest("funge/type", this.editor.document, params);
  }

  private isEditorOpen(): boolean {
    return vscode.window.visibleTextEditors.includes(this.editor);
  }

  /** `anchor` and `active` are carets, between cells. */
  private async selectRange(
    anchor: vscode.Position,
    active: vscode.Position,
    keepsSelection: boolean,
  ): Promise<void> {
    if (anchor.isEqual(active))
      return this.sendInput({ key: "follow", position: toProtocolPosition(active) });
    const [start, end] = [toProtocolPosition(anchor), toProtocolPosition(active)];
    if (!this.dragAnchors.some((caret) => caret.isEqual(anchor))) {
      if (start.character !== end.character)
        (start.character > end.character ? start : end).character--;
      await this.sendInput({ key: "follow", position: start }, true);
    }
    await this.sendInput({ key: "follow", position: end, extend: true }, keepsSelection);
  }

  /** The `change` field of a request, and the document version that it describes. */
  private async describeChange(): Promise<{ change?: string; version: number }> {
    const { document } = this.editor;
    const change = this.externalChange;
    if (change === "edit") {
      // A reload from disk is the only change that leaves the document clean.
      const { version } = document;
      await waitForPendingEvents();
      return { change: document.isDirty || document.isUntitled ? undefined : "accept", version };
    }
    if (change) await this.versionLog.skipRevertedVersions(change);
    return {
      change: this.externalChange === change ? change : undefined,
      version: document.version,
    };
  }

  /** Returns false if another change has preceded or followed the edits. */
  private async applyResultEdits({ edits }: TypeResult): Promise<boolean> {
    if (edits.length === 0) return true;
    const { version } = this.editor.document;
    this.isApplyingEdits = true;
    try {
      return (await applyEdits(this.editor, edits)) && this.editor.document.version === version + 1;
    } catch (error) {
      if (this.isEditorOpen()) throw error;
      return false;
    } finally {
      this.isApplyingEdits = false;
    }
  }

  private showResult(result: TypeResult, keepsSelection: boolean, isExtending = false): void {
    const { document } = this.editor;
    this.lastResult = result;
    this.cursor = toPosition(result.position);
    const line = Math.min(this.cursor.line, document.lineCount - 1);
    const caret = document.validatePosition(this.cursor.with({ line }));
    this.dragAnchors = [...(isExtending ? this.dragAnchors : []), caret];
    if (!keepsSelection) {
      this.expectedSelection = new vscode.Selection(caret, caret);
      this.editor.selection = this.expectedSelection;
    }
    this.view.drawResult(result, caret);
  }
}

/** A round trip to the editor, after which all of its earlier events have been delivered. */
async function waitForPendingEvents(): Promise<void> {
  await vscode.commands.executeCommand("noop");
}
