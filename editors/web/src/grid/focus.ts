// Returns the keyboard focus to the grid after a control has been used with the mouse.
// Keyboard users keep their focus, and a tap must not open the on-screen keyboard.

const CONTROL_SELECTOR = "button, input[type=range]";

export function focusGrid(): void {
  document.getElementById("keys")?.focus({ preventScroll: true });
}

export function isTextField(target: EventTarget | null): boolean {
  return target instanceof Element && target.matches("textarea, input:not([type=range])");
}

let isUsingMouse = false;

function restoreFocus(): void {
  const hasOpenPopover = document.querySelector(":popover-open") !== null;
  if (!isUsingMouse || hasOpenPopover || isTextField(document.activeElement)) return;
  // While the program waits for input, keys belong to its prompt.
  const prompt = document.querySelector<HTMLElement>(".prompt.waiting input");
  if (prompt) prompt.focus();
  else focusGrid();
}

/** Uses the event's path, because a click may replace the button's icon, which is its target. */
function findControl(event: Event): Element | undefined {
  const elements = event.composedPath().filter((it) => it instanceof Element);
  return elements.find((it) => it.matches(CONTROL_SELECTOR));
}

addEventListener("pointerdown", (event) => (isUsingMouse = event.pointerType === "mouse"), true);
addEventListener("keydown", ({ key }) => (isUsingMouse &&= key !== "Tab"), true);
addEventListener("click", (event) => {
  if (findControl(event)?.matches(":not([popovertarget])")) restoreFocus();
});
// A disabled button takes the focus from the grid, but dispatches no `click`.
addEventListener("pointerup", (event) => {
  if (findControl(event)?.matches(":disabled")) restoreFocus();
});
addEventListener("change", ({ target }) => target instanceof HTMLSelectElement && restoreFocus());
addEventListener(
  "toggle",
  ({ target }) => target instanceof HTMLElement && target.popover && restoreFocus(),
  true,
);
