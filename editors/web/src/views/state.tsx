// The side panels, which show the state of the running program.
import type { JSX } from "preact";

import type { Table } from "../../pkg/funge";
import { selectThread, snapshot } from "../running";
import { getThreadColour } from "../theme";
import { BreakpointsPanel } from "./breakpoints";
import { ConsolePanel, InputPanel, WarningsPanel } from "./console";
import { formatCount, Panel } from "./components";

export function StatePanels(): JSX.Element {
  return (
    <aside>
      <StackPanel />
      <ThreadsPanel />
      <WarningsPanel />
      <InputPanel />
      <BreakpointsPanel />
      <ConsolePanel />
      <TablePanel title="Variables" name="variables" />
      <TablePanel title="Calls" name="calls" />
      <TablePanel title="Changed cells" name="changedCells" />
    </aside>
  );
}

function StackPanel(): JSX.Element {
  const { stack = [], stackDepth = 0, threadCount = 1, pointers = [] } = snapshot.value ?? {};
  const order = stackDepth > stack.length ? `top ${stack.length} shown` : "top first";
  const subtitleParts = [
    threadCount > 1 && `thread ${pointers[0]?.thread}`,
    stackDepth > 0 && `${formatCount(stackDepth)} deep, ${order}`,
  ];
  return (
    <Panel title="Stack" class="stack-panel" subtitle={subtitleParts.filter(Boolean).join(": ")}>
      <ol class="stack" tabIndex={0}>
        {stack.map((value) => (
          <li>{value}</li>
        ))}
        {stackDepth > stack.length && <li class="muted">…</li>}
      </ol>
    </Panel>
  );
}

function ThreadsPanel(): JSX.Element | null {
  if (!snapshot.value) return null;
  const { pointers, threadCount, isThreadSelected, threadState } = snapshot.value;
  const displayedThread = pointers[0]?.thread;
  const isTruncated = threadCount > pointers.length;
  return (
    <Panel
      title={threadCount > 1 ? "Threads" : "Pointer"}
      subtitle={isTruncated && `${pointers.length} of ${formatCount(threadCount)} shown`}
    >
      <div class="threads">
        {pointers
          .toSorted((a, b) => a.thread - b.thread)
          .map(({ thread, description }) => {
            const isSelected = isThreadSelected && thread === displayedThread;
            return (
              <button
                key={thread}
                title={isSelected ? "Deselect this thread" : "Show and step this thread"}
                aria-current={threadCount > 1 && thread === displayedThread}
                aria-pressed={isSelected}
                onClick={() => selectThread(isSelected ? undefined : thread)}
              >
                <b style={{ background: getThreadColour(thread) }}>{thread}</b>
                <span>{description}</span>
              </button>
            );
          })}
      </div>
      {threadState.rows.length > 0 && <TableRows table={threadState} />}
    </Panel>
  );
}

interface TablePanelProps {
  title: string;
  name: "variables" | "calls" | "changedCells";
}

function TablePanel({ title, name }: TablePanelProps): JSX.Element | null {
  const table = snapshot.value?.[name];
  if (!table?.rows.length) return null;
  return (
    <Panel title={title} subtitle={table.isTruncated && `first ${table.rows.length} shown`}>
      <TableRows table={table} />
    </Panel>
  );
}

function TableRows({ table: { rows, isTruncated } }: { table: Table }): JSX.Element {
  return (
    <dl class="rows" tabIndex={0}>
      {rows.flatMap(({ name, value }) => [<dt>{name}</dt>, <dd title={value}>{value}</dd>])}
      {isTruncated && [<dt>…</dt>, <dd class="muted">further rows are omitted</dd>]}
    </dl>
  );
}
