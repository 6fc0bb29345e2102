// Scrolling and zooming of the grid's scroll container.
import { effect } from "@preact/signals";

import type { Point } from "../../pkg/funge";
import * as editing from "../editing";
import * as running from "../running";
import { cellSize, MARGIN, cellToPixel, view, getVisibleCells, changeZoom } from "./metrics";

/** Cells that stay visible beyond the cursor, and that can be scrolled to beyond the text. */
export const SCROLL_MARGIN_CELLS = 2;

/** Syncs `view` with `container`, and scrolls to the cursor and the pointer. Returns a disposer. */
export function manageScrolling(container: HTMLElement): () => void {
  function measureView(): void {
    const { scrollLeft: x, scrollTop: y, clientWidth: width, clientHeight: height } = container;
    view.value = { x: Math.round(x), y: Math.round(y), width, height };
  }
  function revealCell(point: Point): void {
    // Waits for the spacer to be resized.
    requestAnimationFrame(() => {
      const [{ x, y }, { width, height }] = [cellToPixel(point), cellSize.value];
      const getOverflow = (offset: number, size: number, min: number, max: number): number =>
        Math.min(offset - size * SCROLL_MARGIN_CELLS - min, 0) ||
        Math.max(offset + size * SCROLL_MARGIN_CELLS - max, 0);
      container.scrollBy(
        getOverflow(x, width, MARGIN.x, container.clientWidth),
        getOverflow(y, height, MARGIN.y, container.clientHeight),
      );
    });
  }
  function zoomOnWheel(event: WheelEvent): void {
    if (!event.ctrlKey) return;
    event.preventDefault();
    changeZoom(-Math.sign(event.deltaY));
  }

  const resizeObserver = new ResizeObserver(measureView);
  resizeObserver.observe(container);
  container.addEventListener("scroll", measureView);
  container.addEventListener("wheel", zoomOnWheel, { passive: false });
  const effects = [
    effect(() => void (running.visibleArea.value = getVisibleCells())),
    effect(() => {
      void [editing.selectionKey.value, cellSize.value, editing.openCount.value];
      revealCell(editing.caret.peek().point);
    }),
    effect(() => {
      const point = running.revealedPoint.value;
      if (point) revealCell(point);
    }),
  ];
  return () => {
    resizeObserver.disconnect();
    effects.forEach((dispose) => dispose());
  };
}
