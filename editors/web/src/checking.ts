// Updates the colours, the findings and the cursor's inspection when the text changes. One worker
// computes colours with a bounded analysis, and another runs the full analysis.
import { batch, effect, signal, untracked } from "@preact/signals";

import type { Finding, Fix, Inspection, Point, RefactoringKind } from "../pkg/funge";
import { adaptMessage, adaptFinding } from "./messages";
import { createBreakpointMapping } from "./breakpoints";
import * as editing from "./editing";
import { getErrorMessage, runCommand, showNotice } from "./notice";
import { AnalysisClient } from "./workers/client";
import type { Colours } from "./workers/checker";

/** Proving a fix takes several analyses, so the request is debounced. */
const FIX_DELAY_MS = 250;

/** The latest colours from either worker. */
export const colours = signal<Colours | undefined>(undefined);
/** The latest colours from the full analysis, which may be of an earlier text. */
let fullColours: Colours | undefined;
export const findings = signal<Finding[]>([]);
/** The reason why part of the program was not checked. */
export const uncheckedReason = signal<string | undefined>(undefined);
export const cursorInspection = signal<Inspection | undefined>(undefined);
export const fixes = signal<Fix[]>([]);
/** The current text once it is analysed, and `undefined` before. */
export const checkedText = signal<string | undefined>(undefined);

/** Whether `colours` are those of the current text. */
export const isColoured = signal(false);

const boundedClient = new AnalysisClient(async () => {
  const { text, dialect } = editing.program.peek();
  // The full analysis reports any failure.
  const result = await boundedClient
    .sendRequest((it) => it.checkText(text, dialect, true))
    .catch(() => boundedClient.replaceWorker());
  if (result && !isColoured.peek()) [colours.value, isColoured.value] = [result, true];
});

const fullClient = new AnalysisClient(async () => {
  const { text, dialect } = editing.program.peek();
  try {
    const result = await fullClient.sendRequest((it) => it.checkText(text, dialect, false));
    if (!result) return;
    fullColours = result;
    batch(() => ([colours.value, isColoured.value, checkedText.value] = [result, true, text]));
    const report = await fullClient.sendRequest((it) => it.getReport());
    if (!report) return;
    [findings.value, uncheckedReason.value] = [report.findings.map(adaptFinding), report.unchecked];
  } catch (error) {
    [findings.value, uncheckedReason.value] = [
      [],
      `The analysis failed: ${getErrorMessage(error)}`,
    ];
    checkedText.value = undefined;
    fullClient.replaceWorker();
  }
});

/** The name of a cell's colour. A cell that the bounded analysis missed keeps its last one. */
export function getColourName({ x, y }: Point): string {
  function findName(colouring: Colours | undefined): string {
    const offset = (colouring?.lines[y] ?? Infinity) + x;
    const isInText = colouring && offset < (colouring.lines[y + 1] ?? 0);
    return (isInText && colouring.names[colouring.colours[offset] ?? 0]) || "plain";
  }
  const name = findName(colours.value);
  return name === "pending" ? findName(fullColours) : name;
}

export async function inspectCell(point: Point): Promise<Inspection | undefined> {
  if (checkedText.peek() === undefined) return undefined;
  const { delta } = editing.caret.peek();
  const inspection = await fullClient.sendRequest((remote) => remote.inspectCell(point, delta));
  if (inspection?.markdown) inspection.markdown = adaptMessage(inspection.markdown);
  return inspection;
}

function throwAdaptedError(error: unknown): never {
  throw new Error(adaptMessage(getErrorMessage(error)));
}

export function applyRefactoring(kind: RefactoringKind, argument: string): void {
  runCommand("Cannot refactor", async () => {
    const selection = editing.selection.value;
    const result = await fullClient
      .sendRequest((remote) =>
        remote.applyRefactoring(kind, selection, argument, editing.breakpoints.value),
      )
      .catch(throwAdaptedError);
    if (!result) return;
    if (result.text === editing.text.value) return showNotice("The refactoring made no change.");
    editing.replaceText(result.text, createBreakpointMapping(result.moves));
    if (result.cursor) editing.moveCursor(result.cursor);
  });
}

export function formatProgram(): void {
  runCommand("Cannot format", async () => {
    const formatted = await fullClient
      .sendRequest((remote) => remote.formatText())
      .catch(throwAdaptedError);
    if (formatted === undefined) return;
    if (formatted === editing.text.value) return showNotice("The program is already formatted.");
    editing.replaceText(formatted);
    showNotice("Formatted.");
  });
}

effect(() => {
  void editing.openCount.value;
  fullColours = undefined;
  [colours.value, cursorInspection.value, findings.value] = [undefined, undefined, []];
});

effect(() => {
  void [editing.text.value, editing.dialect.value, editing.openCount.value];
  [isColoured.value, checkedText.value, fixes.value] = [false, undefined, []];
  untracked(() => [boundedClient, fullClient].forEach((client) => client.handleTextChange()));
});

effect(() => {
  void [checkedText.value, editing.selectionKey.value];
  let isCurrent = true;
  const { point } = editing.caret.peek();
  void inspectCell(point).then((inspection) => {
    if (!isCurrent || !inspection) return;
    cursorInspection.value = inspection;
    if (inspection.arrival) editing.setArrival(inspection.arrival);
  });
  fixes.value = [];
  const timer = setTimeout(() => {
    if (checkedText.peek() === undefined) return;
    void fullClient
      .sendRequest((remote) => remote.listFixes(editing.selection.peek()))
      .then((result) => {
        if (isCurrent && result) fixes.value = result;
      });
  }, FIX_DELAY_MS);
  return () => {
    isCurrent = false;
    clearTimeout(timer);
  };
});
