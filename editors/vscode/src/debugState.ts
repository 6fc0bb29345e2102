// Tracks each debug session's stopped state, and whether its document was edited after launch.
import * as vscode from "vscode";

import { isFunge } from "./languages";

/** `line` and `column` are 1-based. */
export interface DebugCell {
  line: number | null;
  column: number | null;
  text: string;
}

/** The body of `funge/state`; docs/debugging.md describes it. */
export interface DebugState {
  path: string;
  pointers: (DebugCell & { threadId: number })[];
  cells: DebugCell[];
}

interface SessionRecord {
  /** Absent while the program runs. */
  state?: DebugState;
  /** By path, the text of each program's file before any edit during this session. */
  loadedTexts: Map<string, string>;
}

export class DebugStateTracker implements vscode.Disposable {
  private readonly sessions = new Map<string, SessionRecord>();
  private readonly changeEmitter = new vscode.EventEmitter<DebugState | undefined>();
  /** Fires with the new state after a stop, and with none after any other change. */
  readonly onDidChange = this.changeEmitter.event;

  private readonly subscriptions = vscode.Disposable.from(
    this.changeEmitter,
    // Unlike `onDidStartDebugSession`, this runs before the adapter loads the file.
    vscode.debug.registerDebugAdapterTrackerFactory("funge", {
      createDebugAdapterTracker: ({ id }) => {
        this.sessions.set(id, { loadedTexts: new Map() });
        vscode.workspace.textDocuments.forEach((document) => this.recordText(document));
        return undefined;
      },
    }),
    vscode.workspace.onDidOpenTextDocument((document) => this.recordText(document)),
    vscode.workspace.onDidChangeTextDocument(({ document }) => {
      if (this.getState(document)) this.changeEmitter.fire(undefined);
    }),
    vscode.debug.onDidReceiveDebugSessionCustomEvent((message) => {
      const session = this.sessions.get(message.session.id);
      if (!session || !["funge/state", "funge/running"].includes(message.event)) return;
      session.state = message.event === "funge/state" ? (message.body as DebugState) : undefined;
      this.changeEmitter.fire(session.state);
    }),
    vscode.debug.onDidTerminateDebugSession(({ id }) => {
      if (this.sessions.delete(id)) this.changeEmitter.fire(undefined);
    }),
  );

  getState(document: vscode.TextDocument): DebugState | undefined {
    return this.findSession(document)?.state;
  }

  /** Whether `document` differs from what its stopped session runs, so that positions do not apply. */
  isEdited(document: vscode.TextDocument): boolean {
    const loadedText = this.findSession(document)?.loadedTexts.get(document.uri.fsPath);
    return loadedText !== undefined && loadedText !== document.getText();
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  private findSession({ uri }: vscode.TextDocument): SessionRecord | undefined {
    return [...this.sessions.values()].find(
      ({ state }) => state && vscode.Uri.file(state.path).fsPath === uri.fsPath,
    );
  }

  private recordText(document: vscode.TextDocument): void {
    if (document.uri.scheme !== "file" || !isFunge(document)) return;
    for (const { loadedTexts } of this.sessions.values()) {
      if (!loadedTexts.has(document.uri.fsPath))
        loadedTexts.set(document.uri.fsPath, document.getText());
    }
  }
}
