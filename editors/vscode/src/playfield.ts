// The debugger's decorations: cell breakpoints, instruction pointers and rewritten cells.
import * as vscode from "vscode";

import { isFunge } from "./languages";
import { createOverlay } from "./overlay";
import type { DebugCell, DebugStateTracker, DebugState } from "./debugState";

interface CellMarker {
  position: vscode.Position;
  text: string;
  foreground: string;
  background: string;
}

const THREAD_COLOURS = ["pointer", "pointer2", "pointer3", "pointer4", "pointer5", "pointer6"];

/**
 * VS Code puts an icon into the line at a frame's or a breakpoint's column, which shifts the rest
 * of the row, and has no setting to disable it. This value injects a nested CSS rule that hides
 * those icons in the decorated editor.
 */
const HIDE_INLINE_ICONS_CSS = `none; .monaco-editor:has(&) :is(.debug-top-stack-frame-column,
  .debug-breakpoint-placeholder, .inline-breakpoint-widget) { display: none !important; }`;

export function registerDebugDecorations(debugState: DebugStateTracker): vscode.Disposable {
  const hiddenTextDecoration = vscode.window.createTextEditorDecorationType({ opacity: "0" });
  const markerDecoration = vscode.window.createTextEditorDecorationType({});
  const hideIconsDecoration = vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    textDecoration: HIDE_INLINE_ICONS_CSS,
  });
  const [enabledDecoration, disabledDecoration] = [
    createBreakpointDecoration("solid"),
    createBreakpointDecoration("dotted"),
  ];
  const editedWarning = createEditedWarning();

  /** The state, if its positions apply to the text of `document`. */
  function getDrawableState(document: vscode.TextDocument): DebugState | undefined {
    return debugState.isEdited(document) ? undefined : debugState.getState(document);
  }

  function refreshDecorations(): void {
    const editors = vscode.window.visibleTextEditors;
    if (editors.some(({ document }) => debugState.isEdited(document))) editedWarning.show();
    else editedWarning.hide();
    for (const editor of editors) {
      const { document } = editor;
      const state = getDrawableState(document);
      const markers = state ? getMarkers(state, document) : [];
      const breakpoints = getCellBreakpoints(document);
      const getBreakpointRanges = (isEnabled: boolean): vscode.Range[] =>
        breakpoints
          .filter((it) => it.enabled === isEnabled)
          .map((it) => getCellRange(it.location.range.start));
      editor.setDecorations(enabledDecoration, getBreakpointRanges(true));
      editor.setDecorations(disabledDecoration, getBreakpointRanges(false));
      editor.setDecorations(
        hideIconsDecoration,
        debugState.getState(document) || breakpoints.length > 0
          ? [new vscode.Range(0, 0, document.lineCount, 0)]
          : [],
      );
      editor.setDecorations(
        hiddenTextDecoration,
        markers.map(({ position }) => getCellRange(position)),
      );
      editor.setDecorations(
        markerDecoration,
        markers.map(({ position, text, foreground, background }) =>
          createOverlay(document, position.line, position.character, {
            contentText: text === " " ? "\u00a0" : text,
            color: new vscode.ThemeColor(`funge.${foreground}Foreground`),
            backgroundColor: new vscode.ThemeColor(`funge.${background}Background`),
          }),
        ),
      );
    }
  }

  /** VS Code scrolls only vertically to a stop, and not at all while the program waits for input. */
  function revealPointer(state: DebugState | undefined): void {
    const pointer = getPointerPosition(state);
    for (const editor of vscode.window.visibleTextEditors) {
      if (pointer && getDrawableState(editor.document) === state)
        editor.revealRange(getCellRange(pointer));
    }
  }

  return vscode.Disposable.from(
    hiddenTextDecoration,
    markerDecoration,
    hideIconsDecoration,
    enabledDecoration,
    disabledDecoration,
    editedWarning,
    debugState.onDidChange((state) => {
      revealPointer(state);
      refreshDecorations();
    }),
    // After a stop, VS Code moves the caret to the instruction pointer and scrolls to column 1.
    vscode.window.onDidChangeTextEditorSelection(({ textEditor, selections }) => {
      const pointer = getPointerPosition(getDrawableState(textEditor.document));
      if (pointer && selections[0]?.active.isEqual(pointer))
        textEditor.revealRange(getCellRange(pointer));
    }),
    vscode.debug.onDidChangeBreakpoints(refreshDecorations),
    vscode.window.onDidChangeVisibleTextEditors(refreshDecorations),
  );
}

function createEditedWarning(): vscode.StatusBarItem {
  const item = vscode.window.createStatusBarItem("funge.edited", vscode.StatusBarAlignment.Left);
  item.name = "Funge program edited while debugging";
  item.text = "$(warning) Edited since launch: restart to debug this text";
  item.tooltip = "The session runs the earlier text, so its pointer and changed cells are hidden.";
  item.backgroundColor = new vscode.ThemeColor("statusBarItem.warningBackground");
  item.command = "workbench.action.debug.restart";
  return item;
}

function createBreakpointDecoration(outlineStyle: string): vscode.TextEditorDecorationType {
  return vscode.window.createTextEditorDecorationType({
    outlineColor: new vscode.ThemeColor("debugIcon.breakpointForeground"),
    outlineStyle,
    outlineWidth: "2px",
    borderRadius: "2px",
    rangeBehavior: vscode.DecorationRangeBehavior.ClosedClosed,
  });
}

/** Excludes column 0, because the API reports line breakpoints at that column. */
function getCellBreakpoints(document: vscode.TextDocument): vscode.SourceBreakpoint[] {
  return vscode.debug.breakpoints.filter(
    (it): it is vscode.SourceBreakpoint =>
      it instanceof vscode.SourceBreakpoint &&
      isFunge(document) &&
      it.location.uri.fsPath === document.uri.fsPath &&
      it.location.range.start.character > 0,
  );
}

/** One marker per cell, by priority: the next thread to step, other threads, a rewritten cell. */
function getMarkers({ cells, pointers }: DebugState, document: vscode.TextDocument): CellMarker[] {
  const markers = new Map<string, CellMarker>();
  function addMarker(
    { line, column, text }: DebugCell,
    foreground: string,
    background: string,
  ): void {
    if (line === null || column === null || line > document.lineCount) return;
    const position = new vscode.Position(line - 1, column - 1);
    markers.set(`${line}:${column}`, { position, text, foreground, background });
  }
  for (const cell of cells) addMarker(cell, "rewritten", "rewritten");
  for (const pointer of [...pointers].reverse()) {
    const colour = THREAD_COLOURS[(pointer.threadId - 1) % THREAD_COLOURS.length];
    addMarker(pointer, "pointer", colour ?? "pointer");
  }
  return [...markers.values()];
}

function getPointerPosition(state: DebugState | undefined): vscode.Position | undefined {
  const { line, column } = state?.pointers[0] ?? {};
  return line && column ? new vscode.Position(line - 1, column - 1) : undefined;
}

function getCellRange(position: vscode.Position): vscode.Range {
  return new vscode.Range(position, position.translate(0, 1));
}
