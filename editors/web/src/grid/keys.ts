// Key bindings of the grid. Characters arrive as text input instead.
import { createKeybindingsHandler } from "tinykeys";

import type { Point } from "../../pkg/funge";
import { applyInput, caret, extent, moveCursor, redo, undo } from "../editing";
import { isTextField } from "./focus";
import { getVisibleCells } from "./metrics";

export const DIRECTIONS = {
  ArrowLeft: { x: -1, y: 0 },
  ArrowUp: { x: 0, y: -1 },
  ArrowDown: { x: 0, y: 1 },
  ArrowRight: { x: 1, y: 0 },
};

const getPageHeight = (): number => Math.max(getVisibleCells().height - 4, 1);
const JUMPS: Record<string, (from: Point) => Point> = {
  Home: ({ y }) => ({ x: 0, y }),
  End: ({ y }) => ({ x: extent.value.width, y }),
  PageUp: ({ x, y }) => ({ x, y: y - getPageHeight() }),
  PageDown: ({ x, y }) => ({ x, y: y + getPageHeight() }),
  "$mod+Home": () => ({ x: 0, y: 0 }),
  "$mod+End": () => ({ x: 0, y: extent.value.height - 1 }),
};

const HISTORY_ACTIONS = { "$mod+z": undo, "$mod+y": redo, "$mod+Shift+z": redo };

const actions: Record<string, () => void> = {
  Enter: () => applyInput("pass"),
  Backspace: () => applyInput("backspace"),
  Delete: () => applyInput("delete"),
  Insert: () => applyInput("toggleText"),
  Escape: () => moveCursor(caret.value.point),
  "$mod+a": () => applyInput("selectAll"),
  ...HISTORY_ACTIONS,
};
for (const [key, delta] of Object.entries(DIRECTIONS)) {
  actions[key] = () => applyInput({ move: delta });
  actions[`Shift+${key}`] = () => applyInput({ select: delta });
  actions[`Alt+${key}`] = () => applyInput({ turn: delta });
}
for (const [key, getTarget] of Object.entries(JUMPS)) {
  actions[key] = () => moveCursor(getTarget(caret.value.point));
  actions[`Shift+${key}`] = () => moveCursor(getTarget(caret.value.point), true);
}

/** Wraps each action in a handler that prevents the browser's default action. */
export function createBindings(
  keys: Record<string, () => void>,
): Record<string, (event: Event) => void> {
  const createEntry = ([key, action]: [string, () => void]): [string, (event: Event) => void] => [
    key,
    (event) => {
      event.preventDefault();
      action();
    },
  ];
  return Object.fromEntries(Object.entries(keys).map(createEntry));
}

export const handleKeyDown = createKeybindingsHandler({
  ...createBindings(actions),
  // Without an open branch arm, Tab keeps its default action and moves the focus.
  Tab(event) {
    if (!caret.value.otherArm) return;
    event.preventDefault();
    applyInput("otherArm");
  },
});

// Undo and redo also apply while a button has the focus. Text fields have their own history.
const handleHistoryKey = createKeybindingsHandler(createBindings(HISTORY_ACTIONS));
addEventListener("keydown", (event) => isTextField(event.target) || handleHistoryKey(event));
