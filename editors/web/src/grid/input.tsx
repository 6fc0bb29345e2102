// The hidden text field that receives the grid's keys, composed text and clipboard events.
import { signal } from "@preact/signals";
import type { JSX } from "preact";

import * as editing from "../editing";
import { runCommand } from "../notice";
import { setHoveredCell } from "../views/tooltip";
import { handleKeyDown } from "./keys";
import { cellToPixel, view } from "./metrics";

/** The field's value between inputs. On-screen keyboards send no Backspace to an empty field. */
const SENTINEL = " ";
/** The field stays this many pixels inside the grid's right and bottom edges. */
const EDGE_MARGIN = 20;

export const hasFocus = signal(false);

export function InputField(): JSX.Element {
  // Input methods show their candidates at the field, and phones scroll to it.
  const { x, y } = cellToPixel(editing.caret.value.point);
  const clampOffset = (offset: number, size: number): string =>
    `${Math.max(Math.min(offset, size - EDGE_MARGIN), 0)}px`;
  return (
    <textarea
      id="keys"
      aria-label="Program grid. Type to overwrite cells, and use the arrow keys to move."
      aria-describedby="cursor"
      data-caret={JSON.stringify(editing.caret.value)}
      style={{ left: clampOffset(x, view.value.width), top: clampOffset(y, view.value.height) }}
      autoCapitalize="off"
      autoComplete="off"
      autoCorrect="off"
      spellcheck={false}
      onFocus={({ currentTarget }) => {
        hasFocus.value = true;
        resetField(currentTarget);
      }}
      onBlur={() => (hasFocus.value = false)}
      onKeyDown={(event) => {
        setHoveredCell(undefined);
        if (event.isComposing) return;
        event.currentTarget.setSelectionRange(SENTINEL.length, SENTINEL.length);
        handleKeyDown(event);
      }}
      onInput={(event) => {
        if (event.isComposing) return;
        handleInput(event);
        resetField(event.currentTarget);
      }}
      onCompositionEnd={({ currentTarget, data }) => {
        if (data) editing.typeText(data);
        resetField(currentTarget);
      }}
      onCopy={handleCopy}
      onCut={handleCopy}
      onPaste={(event) => {
        event.preventDefault();
        editing.pasteText(event.clipboardData?.getData("text/plain") ?? "");
      }}
    />
  );
}

function resetField(field: HTMLTextAreaElement): void {
  field.value = SENTINEL;
}

/** Ignores every other `inputType`, such as a spelling correction or the field's own undo. */
function handleInput({ inputType, data }: InputEvent): void {
  if (inputType === "insertText" && data) editing.typeText(data);
  else if (inputType === "insertLineBreak") editing.applyInput("pass");
  else if (/^delete.*Backward$/.test(inputType)) editing.applyInput("backspace");
}

function handleCopy(event: ClipboardEvent): void {
  event.preventDefault();
  runCommand("Cannot copy", () => {
    event.clipboardData?.setData("text/plain", editing.copySelection());
    if (event.type === "cut") editing.applyInput("delete");
  });
}
