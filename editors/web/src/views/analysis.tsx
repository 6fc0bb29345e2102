// The analysis results for the cursor's cell and for the whole program.
import { computed } from "@preact/signals";
import { CircleCheck, Lightbulb } from "lucide-preact";
import type { JSX } from "preact";

import type { Finding } from "../../pkg/funge";
import { cursorInspection, checkedText, findings, fixes, uncheckedReason } from "../checking";
import { caret, moveCursor, replaceText } from "../editing";
import { focusGrid } from "../grid/focus";
import { trackCellValue } from "../running";
import { FindingDetails, Markdown, Message, Panel } from "./components";
import { getFindingsAt } from "./tooltip";

const MAX_LISTED_FINDINGS = 200;

const liveValue = trackCellValue(computed(() => caret.value.point));

export function CellPanel(): JSX.Element {
  const markdown = cursorInspection.value?.markdown;
  return (
    <Panel title="This cell" class="cell-panel">
      <div class="scroll-area" tabIndex={0}>
        {liveValue.value && <p class="live-value">{liveValue}</p>}
        {getFindingsAt(caret.value.point).map((finding) => (
          <FindingDetails finding={finding} />
        ))}
        <div class="fixes">
          {fixes.value.map(({ title, text }) => (
            <button
              onClick={() => {
                replaceText(text);
                focusGrid();
              }}
            >
              <Lightbulb size={14} aria-hidden />
              <span>
                <Message text={title} />
              </span>
            </button>
          ))}
        </div>
        {markdown ? (
          <Markdown source={markdown} />
        ) : (
          <p class="muted">A blank that no path crosses.</p>
        )}
      </div>
    </Panel>
  );
}

export function FindingsPanel(): JSX.Element {
  const allFindings = findings.value;
  const isChecking = checkedText.value === undefined;
  return (
    <Panel title="Findings" subtitle={allFindings.length || undefined}>
      <div class="scroll-area" aria-busy={isChecking}>
        {allFindings.slice(0, MAX_LISTED_FINDINGS).map((finding) => (
          <button class={`finding ${finding.severity}`} onClick={() => goToFinding(finding)}>
            <span class="severity">{finding.severity}</span>
            <span>
              <Message text={finding.message} /> <small>{finding.rule}</small>
            </span>
          </button>
        ))}
        {allFindings.length > MAX_LISTED_FINDINGS && (
          <p class="muted">{allFindings.length - MAX_LISTED_FINDINGS} more</p>
        )}
        {uncheckedReason.value && (
          <p class="muted">
            <Message text={uncheckedReason.value} />
          </p>
        )}
        {allFindings.length === 0 && !uncheckedReason.value && (
          <p class="no-findings">
            <CircleCheck size={16} aria-hidden /> Nothing looks wrong.
          </p>
        )}
      </div>
    </Panel>
  );
}

function goToFinding({ places: [first] }: Finding): void {
  if (first) moveCursor(first);
  focusGrid();
}
