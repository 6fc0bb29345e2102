// The list of breakpoints and watchpoints.
import { computed } from "@preact/signals";
import { X } from "lucide-preact";
import type { JSX } from "preact";

import { colours } from "../checking";
import { moveCursor, program, updateProgram } from "../editing";
import { focusGrid } from "../grid/focus";
import type { Breakpoint } from "../program";
import { snapshot } from "../running";
import { Button, Panel } from "./components";

export function BreakpointsPanel(): JSX.Element | null {
  const { breakpoints, breakpointCommands } = program.value;
  if (breakpoints.length + breakpointCommands.length === 0) return null;
  const removeCommand = (index: number): void =>
    updateProgram({ breakpointCommands: breakpointCommands.toSpliced(index, 1) });
  return (
    <Panel title="Breakpoints">
      <ul class="breakpoints">
        {breakpoints.map((breakpoint, index) => (
          <CellEntry key={`${breakpoint.x},${breakpoint.y}`} {...{ breakpoint, index }} />
        ))}
        {breakpointCommands.map((command, index) => (
          <li key={command}>
            <code>{command}</code>
            <Button icon={X} label={`Remove ${command}`} onClick={() => removeCommand(index)} />
            <EntryError index={breakpoints.length + index} />
          </li>
        ))}
      </ul>
    </Panel>
  );
}

const firstRow = computed(() => colours.value?.firstRow ?? 0);

function CellEntry({ breakpoint, index }: { breakpoint: Breakpoint; index: number }): JSX.Element {
  const { x, y, condition } = breakpoint;
  const position = `(${x}, ${y - firstRow.value})`;
  const replaceEntry = (...entries: Breakpoint[]): void =>
    updateProgram({ breakpoints: program.value.breakpoints.toSpliced(index, 1, ...entries) });
  function goToCell(): void {
    moveCursor({ x, y });
    focusGrid();
  }
  return (
    <li>
      <button title="Go to this cell" onClick={goToCell}>
        <code>{position}</code>
      </button>
      <input
        aria-label={`Condition at ${position}`}
        placeholder="condition"
        autocapitalize="off"
        autocomplete="off"
        spellcheck={false}
        value={condition ?? ""}
        onInput={({ currentTarget: { value } }) =>
          replaceEntry(value.trim() ? { x, y, condition: value } : { x, y })
        }
      />
      <Button icon={X} label={`Remove ${position}`} onClick={() => replaceEntry()} />
      <EntryError index={index} />
    </li>
  );
}

function EntryError({ index }: { index: number }): JSX.Element | null {
  const message = snapshot.value?.breakpointErrors[index];
  return message ? <p class="diagnostic error">{message}</p> : null;
}
