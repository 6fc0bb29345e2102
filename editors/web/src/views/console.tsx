// The panels that take and show text: the program's output and input, and the debugger's console.
import { computed, useSignal } from "@preact/signals";
import type { JSX, TargetedSubmitEvent } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

import { adaptMessage } from "../messages";
import { program, updateProgram } from "../editing";
import * as running from "../running";
import { Message, Panel } from "./components";

const output = computed(() => running.snapshot.value?.output ?? running.stoppedOutput.value);
const runState = computed(() => running.snapshot.value?.state);

export function OutputPanel(): JSX.Element {
  const { text, isTruncated } = output.value ?? {};
  const scroller = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => scroller.current?.scrollTo({ top: scroller.current.scrollHeight }), [text]);
  const subtitleParts = [
    running.stoppedOutput.value && "of the stopped run",
    isTruncated && "earlier output is omitted",
  ];
  return (
    <Panel title="Output" class="output-panel" subtitle={subtitleParts.filter(Boolean).join("; ")}>
      <div class="output" ref={scroller} tabIndex={0}>
        <pre>{text}</pre>
      </div>
      <InputLine />
    </Panel>
  );
}

/** Returns the value of the submitted form's field, and clears the field. */
function takeSubmittedLine(event: TargetedSubmitEvent<HTMLFormElement>): string {
  event.preventDefault();
  const line = event.currentTarget.querySelector("input")?.value ?? "";
  event.currentTarget.reset();
  return line;
}

/** The reason why the input line accepts no text, if there is one. */
function getReadOnlyReason(): string | undefined {
  const input = running.initialInput.value ?? program.value.input;
  if (input) return "The program reads the Input box";
  if (!running.hasRun.value || runState.value === "ended") return "Run the program to type input";
  return running.snapshot.value?.hasInputEnded ? "The input has ended" : undefined;
}

/** Stays mounted and focused between prompts, so no key is lost or sent to the grid. */
function InputLine(): JSX.Element {
  const field = useRef<HTMLInputElement>(null);
  const [isWaiting, readOnlyReason] = [runState.value === "waiting", getReadOnlyReason()];
  useLayoutEffect(() => {
    const isEditingPanel = document.activeElement?.matches("aside :is(input, textarea)");
    if (isWaiting && !isEditingPanel) field.current?.focus();
  }, [isWaiting]);
  const queued = running.snapshot.value?.queuedInput.trim().replaceAll("\n", " ⏎ ");
  const hint = queued ? `Not yet read: ${queued}` : "Type a line, then Enter";
  return (
    <form
      class={isWaiting ? "prompt waiting" : "prompt"}
      onSubmit={(event) => {
        if (readOnlyReason) event.preventDefault();
        else running.sendInputLine(takeSubmittedLine(event));
      }}
    >
      <input
        ref={field}
        aria-label="A line of input"
        placeholder={readOnlyReason ?? hint}
        readOnly={!!readOnlyReason}
        autocapitalize="off"
        autocomplete="off"
        spellcheck={false}
      />
      <button type="button" disabled={!!readOnlyReason} onClick={running.endInput}>
        End input
      </button>
    </form>
  );
}

export function InputPanel(): JSX.Element {
  const { input } = program.value;
  const isChanged = running.hasRun.value && running.initialInput.value !== input;
  return (
    <Panel title="Input">
      <textarea
        aria-label="All the input"
        placeholder="If this is empty, the program prompts for each line."
        rows={2}
        spellcheck={false}
        value={input}
        onInput={({ currentTarget }) => updateProgram({ input: currentTarget.value })}
      />
      {isChanged && (
        <p class="diagnostic warning" role="status">
          This run started with different input.{" "}
          <button class="link" onClick={() => running.restartRun()}>
            Restart with this input
          </button>
        </p>
      )}
    </Panel>
  );
}

export function WarningsPanel(): JSX.Element | null {
  const warnings = running.snapshot.value?.warnings ?? [];
  if (warnings.length === 0) return null;
  return (
    <Panel title="Warnings">
      {warnings.map((text) => (
        <p class="diagnostic warning">
          <Message text={adaptMessage(text)} />
        </p>
      ))}
    </Panel>
  );
}

export function ConsolePanel(): JSX.Element {
  const result = useSignal("");
  async function submitCommand(event: TargetedSubmitEvent<HTMLFormElement>): Promise<void> {
    const line = takeSubmittedLine(event);
    if (line.trim()) result.value = await running.executeCommand(line);
  }
  return (
    <Panel title="Console">
      <form onSubmit={(event) => void submitCommand(event)}>
        <input
          aria-label="A command"
          placeholder="top = 5, break p, help"
          autocapitalize="off"
          autocomplete="off"
          spellcheck={false}
        />
      </form>
      <output>
        <Message text={result.value} />
      </output>
    </Panel>
  );
}
