// The commands and events of grid typing, which one queue passes to the session in order.
import * as vscode from "vscode";
import type { Range } from "vscode-languageclient/node";

import { isFunge } from "./languages";
import type { Server } from "./server";
import { type Input, TypingSession } from "./typingSession";
import { getHistoryCommand, type HistoryCommand, VersionLog } from "./versionLog";

/** Where the last session ended, which the editor's own cursor may be unable to represent. */
interface ResumeState {
  document: vscode.TextDocument;
  selection: vscode.Selection;
  cursor: vscode.Position;
}

/** Maximum delay between the closing of a saved untitled editor and the opening of its file. */
const SAVE_AS_TIMEOUT_MS = 30_000;

export class GridTyping {
  private session: TypingSession | undefined;
  /** Keys may arrive faster than their edits are applied. */
  private queue = Promise.resolve();
  private readonly subscriptions: vscode.Disposable;
  private overrides: vscode.Disposable | undefined;
  private readonly versionLogs = new WeakMap<vscode.TextDocument, VersionLog>();
  /** The last session, if its editor was untitled and may yet be replaced by the saved file. */
  private untitledSession: TypingSession | undefined;
  private resumeState: ResumeState | undefined;
  /** The uncommitted text of an input method or a dead key. */
  private composition: string | undefined;

  private readonly inputEmitter = new vscode.EventEmitter<void>();
  /** The cursor may have moved in virtual space, for which the editor fires no event. */
  readonly onDidCompleteInput = this.inputEmitter.event;

  constructor(private readonly server: Server) {
    const { commands, window, workspace } = vscode;
    this.subscriptions = vscode.Disposable.from(
      this.inputEmitter,
      commands.registerCommand("funge.toggleGridTyping", () =>
        this.enqueueTask(() => this.toggleMode()),
      ),
      commands.registerCommand("funge.gridKey", (input: Input) => this.sendInput(input)),
      commands.registerCommand("funge.gridHistory", (command: HistoryCommand) =>
        this.enqueueTask(async () => {
          await commands.executeCommand(command);
          await this.session?.syncChanges();
        }),
      ),
      window.onDidChangeActiveTextEditor((editor) =>
        this.enqueueTask(() => this.followEditor(editor)),
      ),
      window.onDidChangeTextEditorSelection((event) => this.handleSelection(event)),
      workspace.onDidChangeTextDocument((event) => this.handleChange(event)),
      workspace.onWillSaveTextDocument((event) => {
        if (this.isActiveIn(event.document)) event.waitUntil(this.queue);
      }),
    );
  }

  isActiveIn(document: vscode.TextDocument): boolean {
    return this.session?.editor.document === document;
  }

  getCursor(editor: vscode.TextEditor): vscode.Position | undefined {
    return this.session?.editor === editor ? this.session.cursor : undefined;
  }

  /** The selected rectangle or the cursor of the session, once the queued keys are applied. */
  async getRectangle(): Promise<Range | undefined> {
    await this.queue;
    if (!this.session?.lastResult) return undefined;
    const { selection, position } = this.session.lastResult;
    return { start: selection[0]?.start ?? position, end: selection.at(-1)?.end ?? position };
  }

  sendInput(input: Input): Promise<void> {
    return this.enqueueTask(async () => {
      const readsClipboard = input.key === "paste" && input.text === undefined;
      const text = readsClipboard ? await vscode.env.clipboard.readText() : input.text;
      if (this.session) await this.session.sendInput({ ...input, text });
      else if (text) await vscode.commands.executeCommand("default:type", { text });
      this.inputEmitter.fire();
    });
  }

  dispose(): void {
    this.subscriptions.dispose();
    this.overrides?.dispose();
    this.session?.view.dispose();
  }

  private enqueueTask(task: () => Promise<void> | undefined): Promise<void> {
    this.queue = this.queue.then(task).catch((error: unknown) => {
      void vscode.window.showErrorMessage(error instanceof Error ? error.message : String(error));
    });
    return this.queue;
  }

  private async toggleMode(): Promise<void> {
    if (this.session) {
      this.releaseOverrides();
      return this.stopSession();
    }
    const editor = vscode.window.activeTextEditor;
    if (!editor || !isFunge(editor.document)) return;
    await this.server.requireRunning();
    const resumeState = this.resumeState;
    const isUnmoved =
      resumeState?.document === editor.document && resumeState.selection.isEqual(editor.selection);
    await this.startSession(editor, isUnmoved ? resumeState.cursor : editor.selection.active);
  }

  private async startSession(editor: vscode.TextEditor, cursor: vscode.Position): Promise<void> {
    this.overrides ??= this.overrideTextInput();
    this.untitledSession = undefined;
    void vscode.commands.executeCommand("setContext", "funge.gridTyping", true);
    const versionLog = this.versionLogs.get(editor.document) ?? new VersionLog(editor.document);
    this.versionLogs.set(editor.document, versionLog);
    this.session = new TypingSession(this.server, editor, versionLog, cursor);
    await this.session.sendInput({ key: "start" });
  }

  private async stopSession(): Promise<void> {
    const { session } = this;
    if (!session) return;
    const { document, selection } = session.editor;
    this.resumeState = { document, selection, cursor: session.cursor };
    this.session = this.composition = undefined;
    await vscode.commands.executeCommand("setContext", "funge.gridTyping", false);
    await session.dispose();
  }

  private releaseOverrides(): void {
    this.overrides?.dispose();
    this.overrides = this.untitledSession = undefined;
  }

  /**
   * Saving an untitled file closes its editor, may activate another, and then opens the file. The
   * mode continues there, and the overrides are kept meanwhile so that no key is inserted.
   */
  private async followEditor(editor: vscode.TextEditor | undefined): Promise<void> {
    const { session } = this;
    if (session && session.editor !== editor) {
      if (session.editor.document.isUntitled) {
        this.untitledSession = session;
        setTimeout(
          () => this.untitledSession === session && this.releaseOverrides(),
          SAVE_AS_TIMEOUT_MS,
        );
      } else {
        this.releaseOverrides();
      }
      await this.stopSession();
    }
    const previous = this.untitledSession;
    if (!previous || !editor || editor.document.isUntitled || !isFunge(editor.document)) return;
    // Saving may trim blanks, or change line ends.
    const [oldCode, newCode] = [previous.lastText, editor.document.getText()].map((text) =>
      text.replace(/\s/g, ""),
    );
    if (oldCode === newCode) await this.startSession(editor, previous.cursor);
  }

  private handleSelection({
    textEditor,
    selections,
    kind,
  }: vscode.TextEditorSelectionChangeEvent): void {
    const { session } = this;
    if (textEditor !== session?.editor) return;
    const isMouse = kind === vscode.TextEditorSelectionChangeKind.Mouse;
    void this.enqueueTask(() => {
      if (session !== this.session) return;
      return isMouse ? session.followMouse(selections) : session.followSelection();
    });
  }

  private handleChange(event: vscode.TextDocumentChangeEvent): void {
    const versionLog = this.versionLogs.get(event.document);
    if (!versionLog || event.contentChanges.length === 0) return;
    const command = getHistoryCommand(event);
    versionLog.recordChange(command);
    if (this.isActiveIn(event.document)) {
      if (this.session?.recordChange(command))
        void this.enqueueTask(() => this.session?.syncChanges());
      return;
    }
    if (this.resumeState?.document === event.document) this.resumeState = undefined;
    if (!command) versionLog.acceptCurrentVersion();
    else if (vscode.window.activeTextEditor?.document === event.document)
      void versionLog.skipRevertedVersions(command);
  }

  /** Only one extension at a time can override these commands, so they are held only in the mode. */
  private overrideTextInput(): vscode.Disposable {
    const { registerCommand } = vscode.commands;
    const typeText = (text: string, replacedCount = 0): void => {
      if (this.composition !== undefined) {
        this.composition =
          this.composition.slice(0, Math.max(0, this.composition.length - replacedCount)) + text;
        return this.session?.view.drawComposition(this.composition);
      }
      for (let count = 0; count < replacedCount; count++) void this.sendInput({ key: "back" });
      void this.sendInput({ key: "text", text });
    };
    return vscode.Disposable.from(
      registerCommand("type", ({ text }: { text: string }) => typeText(text)),
      registerCommand("paste", ({ text }: { text: string }) =>
        this.sendInput({ key: "paste", text }),
      ),
      registerCommand("compositionStart", () => (this.composition = "")),
      registerCommand("replacePreviousChar", (args: { text: string; replaceCharCnt: number }) =>
        typeText(args.text, args.replaceCharCnt),
      ),
      registerCommand("compositionType", (args: { text: string; replacePrevCharCnt: number }) =>
        typeText(args.text, args.replacePrevCharCnt),
      ),
      registerCommand("compositionEnd", () => {
        const text = this.composition ?? "";
        this.composition = undefined;
        typeText(text);
      }),
    );
  }
}
