// The menu of refactorings. Each acts on the cursor's cell or the selection.
import { Shuffle } from "lucide-preact";
import type { JSX } from "preact";

import { type Refactoring, refactorings } from "../../pkg/funge";
import { applyRefactoring } from "../checking";
import { focusGrid } from "../grid/focus";
import { Button } from "./components";

export function RefactorMenu(): JSX.Element {
  return (
    <>
      <Button icon={Shuffle} label="Refactor" keys="F2" showsLabel popover="refactor" />
      <div id="refactor" popover="auto" class="sheet menu right">
        {refactorings().map((refactoring, index) => (
          <RefactorEntry refactoring={refactoring} isFirst={index === 0} />
        ))}
        <p class="muted">A change is made only if it is proved to preserve behaviour.</p>
      </div>
    </>
  );
}

function RefactorEntry({
  refactoring,
  isFirst,
}: {
  refactoring: Refactoring;
  isFirst: boolean;
}): JSX.Element {
  const { kind, title, argument } = refactoring;
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        const field = event.currentTarget.querySelector("input");
        applyRefactoring(kind, field?.value ?? "");
        event.currentTarget.reset();
        document.getElementById("refactor")?.hidePopover();
        focusGrid();
      }}
    >
      <button autofocus={isFirst}>{title}</button>
      {argument && (
        <input
          aria-label={`${title}: ${argument}`}
          placeholder={argument}
          required
          autoCapitalize="off"
          autoCorrect="off"
        />
      )}
    </form>
  );
}
