// The description of the cell under the mouse pointer.
import { signal } from "@preact/signals";
import type { JSX } from "preact";

import type { Finding, Point } from "../../pkg/funge";
import { findings, inspectCell } from "../checking";
import { containsPoint, isSamePoint } from "../editing";
import { cellSize, cellToPixel, view } from "../grid/metrics";
import { trackCellValue } from "../running";
import { FindingDetails, Markdown } from "./components";

const HOVER_DELAY_MS = 350;
const MAX_WIDTH = 380;

/** The hovered cell, once `HOVER_DELAY_MS` has elapsed. */
const describedPoint = signal<Point | undefined>(undefined);
const markdown = signal<string | undefined>(undefined);
const liveValue = trackCellValue(describedPoint);
let hoveredPoint: Point | undefined;
let timer: number | undefined;

export function setHoveredCell(point: Point | undefined): void {
  if (point && hoveredPoint && isSamePoint(point, hoveredPoint)) return;
  clearTimeout(timer);
  [hoveredPoint, describedPoint.value, markdown.value] = [point, undefined, undefined];
  if (point) timer = setTimeout(() => void showTooltip(point), HOVER_DELAY_MS);
}

async function showTooltip(point: Point): Promise<void> {
  describedPoint.value = point;
  const inspection = await inspectCell(point);
  if (hoveredPoint === point) markdown.value = inspection?.markdown;
}

export function getFindingsAt(point: Point): Finding[] {
  return findings.value.filter(({ places }) => places.some((span) => containsPoint(span, point)));
}

export function Tooltip(): JSX.Element | null {
  const point = describedPoint.value;
  if (!point) return null;
  const cellFindings = getFindingsAt(point);
  if (!liveValue.value && !markdown.value && cellFindings.length === 0) return null;
  const [{ x, y }, { width, height }] = [cellToPixel(point), view.value];
  const left = `${Math.max(Math.min(x, width - MAX_WIDTH - 8), 0)}px`;
  const [top, bottom] = [y + cellSize.value.height + 6, height - y + 6];
  const verticalPosition =
    top < bottom
      ? { top: `${top}px`, maxHeight: `${height - top}px` }
      : { bottom: `${bottom}px`, maxHeight: `${height - bottom}px` };
  return (
    <div
      class="tooltip"
      role="tooltip"
      style={{ left, maxWidth: `${MAX_WIDTH}px`, ...verticalPosition }}
    >
      {/* First, because the end of a long description is clipped. */}
      {liveValue.value && <p class="live-value">{liveValue}</p>}
      {cellFindings.map((finding) => (
        <FindingDetails finding={finding} />
      ))}
      {markdown.value && <Markdown source={markdown.value} />}
    </div>
  );
}
