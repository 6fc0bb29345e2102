// The current run. It has its own worker, so Stop can terminate it in any state.
import { batch, computed, effect, type ReadonlySignal, signal, untracked } from "@preact/signals";

import type { Move, Output, Point, Rectangle, RunState } from "../pkg/funge";
import { breakpoints, dialect, openCount, program, text, updateProgram } from "./editing";
import { clearNotice, getErrorMessage, showNotice } from "./notice";
import { createPreference } from "./storage";
import type { RunnerService, Snapshot } from "./workers/runner";
import { connectWorker, type WorkerHandle } from "./workers/spawn";

/** The animation speeds, in steps per second. */
export const STEP_RATES = [1, 3, 10, 30, 100, 300, 1e3, 3e3, 1e4, 1e5, 1e6];
const DEFAULT_STEP_RATE = 30;
/** The view follows an animated pointer up to this many steps per second. */
const MAX_FOLLOWED_STEP_RATE = 30;
/** Execution time between two snapshots, at full speed and otherwise. */
const [LONG_SLICE_MS, SHORT_SLICE_MS] = [60, 12];
/** An animation that lags by more than this drops the missed steps. */
const MAX_LAG_MS = 100;
/** Time that a stopped run's worker gets to return its output. */
const STOP_TIMEOUT_MS = 2000;

export const stepRateIndex = createPreference("speed", STEP_RATES.indexOf(DEFAULT_STEP_RATE));
export const stepRate = computed(() => STEP_RATES[stepRateIndex.value] ?? DEFAULT_STEP_RATE);
export const showsHeatMap = createPreference("heat", false);
/** The cells that are on screen. */
export const visibleArea = signal<Rectangle>({ x: 0, y: 0, width: 1, height: 1 });

export const snapshot = signal<Snapshot | undefined>(undefined);
/** The Input text with which the current run started; `undefined` if there is no run. */
export const initialInput = signal<string | undefined>(undefined);
/** True as soon as a run is requested, before its first snapshot. */
export const hasRun = computed(() => initialInput.value !== undefined);
/** Whether the current motion is limited to `stepRate`. */
export const isAnimated = signal(false);
/** The output of the last run, from when it was stopped until the next one starts. */
export const stoppedOutput = signal<Output | undefined>(undefined);
/** The cell to scroll to. Each request assigns a new object. */
export const revealedPoint = signal<Point | undefined>(undefined);

const breakpointCommands = computed(() => program.value.breakpointCommands);
const breakpointList = computed(() => ({
  cells: breakpoints.value,
  commands: breakpointCommands.value,
}));

class Run {
  readonly remote: WorkerHandle<RunnerService>["remote"];
  /** Stands for the snapshot's state until the first snapshot arrives. */
  private requestedState: RunState = "running";
  /** The time at which the animation's next step is due; 0 for immediately. */
  private nextStepTime = 0;
  private isPolling = false;
  private isSnapshotStale = false;
  /** Identifies the pointer state that was last scrolled to. */
  private revealedKey = "";

  constructor(private readonly worker: WorkerHandle<RunnerService>) {
    const { text, dialect, input } = program.peek();
    this.remote = worker.remote;
    this.refreshAfter(this.remote.loadProgram(text, dialect, input));
    this.refreshAfter(this.remote.setBreakpoints(breakpointList.peek()));
    this.refreshAfter(this.remote.countSteps(showsHeatMap.peek()));
  }

  /** Returns the output, unless the worker fails or exceeds `STOP_TIMEOUT_MS`. */
  async terminateWorker(): Promise<Output | undefined> {
    const timeout = new Promise<undefined>((resolve) => setTimeout(resolve, STOP_TIMEOUT_MS));
    const output = await Promise.race([this.remote.getFinalOutput().catch(() => timeout), timeout]);
    this.worker.terminate();
    return output;
  }

  getState(): RunState {
    return snapshot.peek()?.state ?? this.requestedState;
  }

  pauseMove(): void {
    this.requestedState = "paused";
    this.refreshAfter(this.remote.pauseMove());
  }

  beginMove(kind: Move, animates = false): void {
    if (kind === "continue") this.requestedState = "running";
    [isAnimated.value, this.nextStepTime, this.revealedKey] = [animates, 0, ""];
    this.refreshAfter(this.remote.beginMove(kind));
    // Executes a step immediately, because the next key press would replace a pending one.
    if (kind !== "continue") this.refreshAfter(this.remote.executeSteps(Infinity, SHORT_SLICE_MS));
  }

  /** Updates the snapshot after `request`, and keeps executing while the program is running. */
  refreshAfter(request?: Promise<unknown>): void {
    request?.catch((error) => showNotice(getErrorMessage(error)));
    this.isSnapshotStale = true;
    if (this.isPolling) return;
    this.pollWorker().catch((error) => {
      if (run !== this) return;
      showNotice(`The run failed: ${getErrorMessage(error)}`);
      stopRun();
    });
  }

  private async pollWorker(): Promise<void> {
    this.isPolling = true;
    // Lets the caller send further requests before the first step.
    await Promise.resolve();
    while (run === this) {
      const isRecounting = snapshot.peek()?.recountedStep !== undefined;
      if (!this.isSnapshotStale && !isRecounting && snapshot.peek()?.state !== "running") break;
      const stepCount = this.takeDueSteps();
      const isThrottled = stepCount !== Infinity && !isRecounting;
      if (stepCount > 0 || isRecounting || this.isSnapshotStale) {
        this.isSnapshotStale = false;
        const [, next] = await Promise.all([
          this.remote.executeSteps(stepCount, isThrottled ? SHORT_SLICE_MS : LONG_SLICE_MS),
          this.remote.getSnapshot(visibleArea.peek(), showsHeatMap.peek()),
        ]);
        if (run === this) batch(() => this.publishSnapshot(next));
      }
      if (isThrottled) await new Promise(requestAnimationFrame);
    }
    this.isPolling = false;
  }

  private publishSnapshot(next: Snapshot): void {
    snapshot.value = next;
    const isFollowed = isAnimated.peek() && stepRate.peek() <= MAX_FOLLOWED_STEP_RATE;
    const { thread, point } = next.pointers[0] ?? {};
    const key = JSON.stringify([next.stepCount, next.state, thread, point]);
    if ((next.state === "running" && !isFollowed) || key === this.revealedKey) return;
    [this.revealedKey, revealedPoint.value] = [key, point];
  }

  private takeDueSteps(): number {
    if (!isAnimated.peek()) return Infinity;
    const [now, period] = [performance.now(), 1000 / stepRate.peek()];
    this.nextStepTime = this.nextStepTime ? Math.max(this.nextStepTime, now - MAX_LAG_MS) : now;
    const stepCount = Math.max(Math.floor((now - this.nextStepTime) / period) + 1, 0);
    this.nextStepTime += stepCount * period;
    return stepCount;
  }
}

let run: Run | undefined;
/** Started in advance, so that a run does not wait for its worker to load. */
let idleWorker = spawnWorker();

function spawnWorker(): WorkerHandle<RunnerService> {
  return connectWorker(
    new Worker(new URL("./workers/runner.ts", import.meta.url), { type: "module" }),
  );
}

/** Replaces the current run, if any, with one that continues from step 0. */
export function restartRun(animates = false): Run {
  return batch(() => {
    stopRun();
    [stoppedOutput.value, isAnimated.value] = [undefined, animates];
    initialInput.value = program.peek().input;
    run = new Run(idleWorker);
    idleWorker = spawnWorker();
    return run;
  });
}

/** Returns the current run, or starts one that is paused at step 0. */
function ensureRun(): Run {
  if (run) return run;
  const paused = restartRun();
  paused.pauseMove();
  return paused;
}

export function stopRun(): void {
  if (!run) return;
  const partialOutput = snapshot.peek()?.output ?? { text: "", isTruncated: false };
  void run.terminateWorker().then((output) => {
    if (output && stoppedOutput.peek() === partialOutput) stoppedOutput.value = output;
  });
  run = undefined;
  batch(() => {
    stoppedOutput.value = partialOutput;
    [snapshot.value, initialInput.value, revealedPoint.value] = [undefined, undefined, undefined];
  });
}

/** Runs at full speed, or pauses a program that is running or waiting for input. */
export function toggleRun(): void {
  const state = run?.getState();
  if (!run || state === "ended" || state === "paused") continueRun(false);
  else run.pauseMove();
}

/** Runs at `stepRate`, or pauses an animation. */
export function toggleAnimation(): void {
  const state = run?.getState();
  if (isAnimated.peek() && (state === "running" || state === "waiting")) toggleRun();
  else continueRun(true);
}

function continueRun(animates: boolean): void {
  clearNotice();
  if (!run || run.getState() === "ended") restartRun(animates);
  else run.beginMove("continue", animates);
}

/** Without a run, starts one that is paused at step 0. */
export function beginMove(kind: Move): void {
  if (run) run.beginMove(kind);
  else ensureRun();
}

/** With `undefined`, displays whichever thread takes the next step. */
export function selectThread(id: number | undefined): void {
  run?.refreshAfter(run.remote.selectThread(id));
}

/** Queues `line` until the program reads it. */
export function sendInputLine(line: string): void {
  run?.refreshAfter(run.remote.sendInput(`${line}\n`));
}

export function endInput(): void {
  run?.refreshAfter(run.remote.endInput());
}

/** Executes a console command, and returns its output or its error message. */
export async function executeCommand(line: string): Promise<string> {
  const target = ensureRun();
  const request = target.remote.executeCommand(line);
  target.refreshAfter();
  try {
    const { output, breakpoints: list } = await request;
    if (list && run === target) {
      updateProgram({ breakpoints: list.cells, breakpointCommands: list.commands });
    }
    return output;
  } catch (error) {
    return getErrorMessage(error);
  }
}

/** A signal with the current run's description of the cell at `point`. */
export function trackCellValue(
  point: ReadonlySignal<Point | undefined>,
): ReadonlySignal<string | undefined> {
  const latest = signal<{ point: Point; description?: string } | undefined>(undefined);
  effect(() => {
    const requested = point.value;
    if (!snapshot.value || !requested) return void (latest.value = undefined);
    void run?.remote.describeCell(requested).then((description) => {
      if (snapshot.peek()) latest.value = { point: requested, description };
    });
  });
  return computed(() =>
    latest.value?.point === point.value ? latest.value?.description : undefined,
  );
}

// A run is valid for one text and dialect.
effect(() => {
  void [text.value, dialect.value];
  untracked(stopRun);
});

effect(() => {
  void openCount.value;
  untracked(stopRun);
  stoppedOutput.value = undefined;
});

effect(() => {
  const list = breakpointList.value;
  run?.refreshAfter(run.remote.setBreakpoints(list));
});

effect(() => {
  const isEnabled = showsHeatMap.value;
  run?.refreshAfter(run.remote.countSteps(isEnabled));
});

effect(() => {
  void visibleArea.value;
  run?.refreshAfter();
});
