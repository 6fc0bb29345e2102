// The toolbars above and below the grid.
import {
  ArrowDown,
  ArrowLeft,
  ArrowRight,
  ArrowUp,
  Flame,
  Pause,
  Play,
  Redo2,
  Undo2,
  ZoomIn,
  ZoomOut,
} from "lucide-preact";
import type { JSX } from "preact";

import type { EditorInput } from "../../pkg/funge";
import { cursorInspection } from "../checking";
import { ANIMATE, BREAKPOINT, MOVES, RUN, STEP, STOP } from "../commands";
import { caret, redoStack, undoStack, applyInput, redo, selection, undo } from "../editing";
import { focusGrid } from "../grid/focus";
import { DIRECTIONS } from "../grid/keys";
import { changeZoom } from "../grid/metrics";
import * as running from "../running";
import { Button, formatCount } from "./components";

const compactFormat = new Intl.NumberFormat("en", { notation: "compact" });

export function RunBar(): JSX.Element {
  const state = running.snapshot.value?.state;
  const isMoving = state === "running" || state === "waiting";
  const [hasRun, showsHeatMap] = [running.hasRun.value, running.showsHeatMap.value];
  return (
    <div class="run-bar" role="group" aria-label="Run">
      <div class="bar">
        <Button
          class="primary"
          icon={isMoving ? Pause : Play}
          label={isMoving ? "Pause" : state === "paused" ? "Continue" : "Run"}
          showsLabel
          {...RUN}
        />
        <Button {...STOP} disabled={!hasRun} />
        <span class="separator" />
        {MOVES.map((move) => (
          <Button {...move} disabled={!hasRun && move !== STEP} />
        ))}
      </div>
      <div class="bar">
        <span class="separator" />
        <Button {...ANIMATE} showsLabel pressed={isMoving && running.isAnimated.value} />
        <SpeedSlider />
        <Button {...BREAKPOINT} />
        <Button
          icon={Flame}
          label="Heat map"
          pressed={showsHeatMap}
          onClick={() => (running.showsHeatMap.value = !showsHeatMap)}
        />
      </div>
      <RunStatus />
    </div>
  );
}

function SpeedSlider(): JSX.Element {
  const label = `${compactFormat.format(running.stepRate.value)} steps/s`;
  return (
    <label class="speed">
      <input
        type="range"
        aria-label="Animation speed"
        aria-valuetext={label}
        max={running.STEP_RATES.length - 1}
        value={running.STEP_RATES.indexOf(running.stepRate.value)}
        onInput={({ currentTarget }) => (running.stepRateIndex.value = currentTarget.valueAsNumber)}
      />
      {label}
    </label>
  );
}

/** Always one line high, so that the grid does not move when the status changes. */
function RunStatus(): JSX.Element {
  const { state = "", status, stepCount, recountedStep } = running.snapshot.value ?? {};
  const idleStatus = running.stoppedOutput.value ? "stopped" : "not running";
  const percent = Math.floor((100 * (recountedStep ?? 0)) / (stepCount || 1));
  return (
    <div class={`status ${state}`}>
      <span role="status">
        {recountedStep !== undefined && "counting earlier steps for the heat map; "}
        {status ?? (running.hasRun.value ? "starting" : idleStatus)}
      </span>
      {recountedStep !== undefined && <progress aria-label="Heat map" max={100} value={percent} />}
      {stepCount !== undefined && <span class="muted steps">step {formatCount(stepCount)}</span>}
    </div>
  );
}

const TURN_BUTTONS = [
  [ArrowLeft, "west", DIRECTIONS.ArrowLeft],
  [ArrowUp, "north", DIRECTIONS.ArrowUp],
  [ArrowDown, "south", DIRECTIONS.ArrowDown],
  [ArrowRight, "east", DIRECTIONS.ArrowRight],
] as const;
const HISTORY_BUTTONS = [
  [Undo2, "Undo", "Ctrl+Z", undoStack, undo],
  [Redo2, "Redo", "Ctrl+Y", redoStack, redo],
] as const;

export function CursorBar(): JSX.Element {
  const { width, height } = selection.value;
  const createKeyHandler = (key: EditorInput) => (): void => {
    applyInput(key);
    focusGrid();
  };
  return (
    <div class="bar cursor-bar" role="group" aria-label="Cursor">
      <span id="cursor">
        <code>{cursorInspection.value?.position}</code> typing {caret.value.description}
        {width * height > 1 && `; ${width} × ${height} selected`}
      </span>
      {caret.value.otherArm && (
        <button onClick={createKeyHandler("otherArm")}>
          <kbd>Tab</kbd> other arm
        </button>
      )}
      <span class="filler" />
      {TURN_BUTTONS.map(([icon, name, turn]) => (
        <Button
          icon={icon}
          label={`Type ${name}`}
          keys="Alt+arrow"
          onClick={createKeyHandler({ turn })}
        />
      ))}
      <span class="separator" />
      {HISTORY_BUTTONS.map(([icon, label, keys, historyStack, onClick]) => (
        <Button {...{ icon, label, keys, onClick }} disabled={historyStack.value.length === 0} />
      ))}
      <span class="separator" />
      <Button icon={ZoomOut} label="Zoom out" onClick={() => changeZoom(-1)} />
      <Button icon={ZoomIn} label="Zoom in" onClick={() => changeZoom(1)} />
    </div>
  );
}
