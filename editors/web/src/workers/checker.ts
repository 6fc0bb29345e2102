// The analysis worker. Every response refers to the text of the last `checkText` call.
import { expose } from "comlink";

import {
  addDialectDirective,
  Checked,
  initSync,
  type Layout,
  type Point,
  type Rectangle,
  type RefactoringKind,
} from "../../pkg/funge";

export interface Colours extends Layout {
  colours: Uint8Array;
  names: string[];
  lines: Uint32Array;
}

let currentAnalysis: Checked | undefined;

function getAnalysis(): Checked {
  if (!currentAnalysis) throw new Error("The program could not be analysed.");
  return currentAnalysis;
}

const checker = {
  start: (module: WebAssembly.Module) => void initSync({ module }),
  checkText(text: string, dialect: string, isQuick: boolean): Colours {
    currentAnalysis?.free();
    currentAnalysis = undefined;
    currentAnalysis = new Checked(text, dialect, isQuick);
    const colouring = currentAnalysis.colouring();
    const { colours, names, lines } = colouring;
    colouring.free();
    return { ...currentAnalysis.layout(), colours, names, lines };
  },
  getReport: () => ({ findings: getAnalysis().findings(), unchecked: getAnalysis().unchecked() }),
  inspectCell: (point: Point, delta: Point) => getAnalysis().inspect(point, delta),
  listFixes: (selection: Rectangle) => getAnalysis().fixes(selection),
  applyRefactoring: (
    kind: RefactoringKind,
    selection: Rectangle,
    argument: string,
    breakpoints: Point[],
  ) => getAnalysis().refactor(kind, selection, argument, breakpoints),
  formatText: () => getAnalysis().format(),
  addDialectDirective,
};

export type Checker = typeof checker;
expose(checker);
