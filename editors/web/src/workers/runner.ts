// The worker that executes the program. It runs only on request, for one time slice per request.
import { expose } from "comlink";

import {
  type BreakpointList,
  type Frame,
  initSync,
  type Move,
  type Point,
  type Rectangle,
  Runner,
} from "../../pkg/funge";

/** Fits the u32 parameter of `advanceMove`, which limits it further to one slice. */
const MAX_STEPS_PER_CALL = 2 ** 31;

export interface Snapshot extends Frame {
  /** The cells that `rewrittenGlyphs` and `heatMap` cover. */
  area: Rectangle;
  rewrittenGlyphs: Uint32Array;
  heatMap: Float32Array;
}

let currentRunner: Runner | undefined;

function getRunner(): Runner {
  if (!currentRunner) throw new Error("No program is loaded.");
  return currentRunner;
}

const service = {
  start: (module: WebAssembly.Module) => void initSync({ module }),
  loadProgram(text: string, dialect: string, input: string): void {
    currentRunner = new Runner(text, dialect, input, Math.random() * 2 ** 32);
  },
  /** Completes the heat map's replay and then executes `stepCount` steps, for up to `timeoutMs`. */
  executeSteps(stepCount: number, timeoutMs: number): void {
    const [runner, deadline] = [getRunner(), performance.now() + timeoutMs];
    while (runner.advanceRecount()) if (performance.now() >= deadline) return;
    const targetStep = runner.getStepCount() + stepCount;
    let remaining = stepCount;
    while (remaining > 0 && runner.advanceMove(Math.min(remaining, MAX_STEPS_PER_CALL))) {
      if (performance.now() >= deadline) return;
      remaining = targetStep - runner.getStepCount();
    }
  },
  getSnapshot: (area: Rectangle, includesHeatMap: boolean): Snapshot => ({
    ...getRunner().getFrame(),
    area,
    rewrittenGlyphs: getRunner().getRewrittenGlyphs(area),
    heatMap: includesHeatMap ? getRunner().getHeatMap(area) : new Float32Array(),
  }),
  /** Pauses the run, because the frame of a running program holds less output. */
  getFinalOutput() {
    getRunner().pauseMove();
    return getRunner().getFrame().output;
  },
  beginMove: (kind: Move) => getRunner().beginMove(kind),
  pauseMove: () => getRunner().pauseMove(),
  countSteps: (isEnabled: boolean) => getRunner().countSteps(isEnabled),
  selectThread: (id?: number) => getRunner().selectThread(id),
  setBreakpoints: (breakpoints: BreakpointList) => getRunner().setBreakpoints(breakpoints),
  sendInput: (text: string) => getRunner().sendInput(text),
  endInput: () => getRunner().endInput(),
  executeCommand: (line: string) => getRunner().executeCommand(line),
  describeCell: (point: Point) => getRunner().describeCell(point),
};

export type RunnerService = typeof service;
expose(service);
