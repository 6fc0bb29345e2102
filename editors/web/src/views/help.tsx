// The first visit's hint, and the list of keys.
import { X } from "lucide-preact";
import type { JSX } from "preact";

import { createPreference } from "../storage";
import { Button } from "./components";

const isWelcomeDismissed = createPreference("welcomed", false);

const KEY_GROUPS: [string, [string, string][]][] = [
  [
    "Editing",
    [
      ["any character", "overwrites the cell, and follows the instruction pointer's path"],
      ["Enter", "skips the cell, and applies its change of direction"],
      ["Tab", "goes to the other arm of the last branch, if it has one"],
      ["Alt+arrow", "turns"],
      ["Insert", "switches between code and plain text, for comments"],
      ["Backspace", "reverts the last key"],
      ["Delete", "blanks the cell or the selection, also a protected one"],
      ["Shift+arrow", "selects a rectangle to cut, copy or paste over"],
      ["Ctrl+.", "goes to the fixes for this cell"],
      ["F2", "opens the refactorings"],
      ["Ctrl+wheel", "zooms"],
    ],
  ],
  [
    "Running",
    [
      ["Ctrl+Enter", "runs or pauses; with Shift, stops"],
      ["Alt+Enter", "runs at the slider's speed"],
      ["F8", "takes a step; with Shift, runs out of a call or to a branch"],
      ["F7", "takes a step back; with Shift, runs backwards"],
      ["F10", "steps over a call"],
      ["F9", "toggles a breakpoint, as a double click does"],
    ],
  ],
];

export function Welcome(): JSX.Element | null {
  if (isWelcomeDismissed.value) return null;
  return (
    <div class="welcome">
      <p>
        A pointer walks through this grid. <b>Click a cell</b> to see what it does, <b>type</b> to
        change it, or <button popoverTarget="open">open another example</button>.
      </p>
      <Button icon={X} label="Close this hint" onClick={() => (isWelcomeDismissed.value = true)} />
    </div>
  );
}

export function Help(): JSX.Element {
  return (
    <div id="help" popover="auto" class="sheet">
      {KEY_GROUPS.map(([title, keys]) => (
        <>
          <h2>{title}</h2>
          <dl>
            {keys.flatMap(([key, description]) => [
              <dt>
                <kbd>{key}</kbd>
              </dt>,
              <dd>{description}</dd>,
            ])}
          </dl>
        </>
      ))}
      <p class="muted">
        Gray cells are those that no known path reaches. On a Mac, use ⌘ for Ctrl. Your drafts are
        kept in this browser.
      </p>
    </div>
  );
}
