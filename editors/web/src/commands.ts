// The commands that have both a button and a global shortcut.
import {
  ArrowUpFromDot,
  CircleDot,
  Download,
  Footprints,
  type LucideIcon,
  RedoDot,
  Rewind,
  Square,
  StepBack,
  StepForward,
} from "lucide-preact";

import type { Move } from "../pkg/funge";
import { program, toggleBreakpoint } from "./editing";
import { saveFile } from "./files";
import { runCommand } from "./notice";
import { beginMove, stopRun, toggleAnimation, toggleRun } from "./running";

export interface Command {
  icon: LucideIcon;
  label: string;
  keys: string;
  onClick: () => void;
}

function createMoveCommand(kind: Move, icon: LucideIcon, label: string, keys: string): Command {
  return { icon, label, keys, onClick: () => beginMove(kind) };
}

/** Its icon and label follow the run. */
export const RUN = { keys: "Ctrl+Enter", onClick: toggleRun };
export const ANIMATE: Command = {
  icon: Footprints,
  label: "Animate",
  keys: "Alt+Enter",
  onClick: toggleAnimation,
};
export const STOP = { icon: Square, label: "Stop", keys: "Ctrl+Shift+Enter", onClick: stopRun };
export const STEP = createMoveCommand("step", StepForward, "Step", "F8");
export const MOVES = [
  createMoveCommand("reverseContinue", Rewind, "Run backwards", "Shift+F7"),
  createMoveCommand("stepBack", StepBack, "Step back", "F7"),
  STEP,
  createMoveCommand("stepOver", RedoDot, "Step over a call", "F10"),
  createMoveCommand("stepOut", ArrowUpFromDot, "Step out, or to the next branch", "Shift+F8"),
];
export const BREAKPOINT: Command = {
  icon: CircleDot,
  label: "Breakpoint",
  keys: "F9",
  onClick: () => toggleBreakpoint(),
};
export const SAVE: Command = {
  icon: Download,
  label: "Save",
  keys: "Ctrl+S",
  onClick: () => runCommand("Cannot save", () => saveFile(program.value)),
};

/** In tinykeys syntax, where `$mod` is ⌘ on a Mac. */
export const SHORTCUTS = Object.fromEntries(
  [RUN, ANIMATE, STOP, ...MOVES, BREAKPOINT, SAVE].map((it) => [
    it.keys.replace("Ctrl", "$$mod"),
    it.onClick,
  ]),
);
