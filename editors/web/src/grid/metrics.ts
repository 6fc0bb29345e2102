// Conversions between cell and pixel coordinates.
import { computed, signal } from "@preact/signals";

import type { Point, Rectangle } from "../../pkg/funge";
import { createPreference } from "../storage";

/** The cell height at each zoom level, in pixels. */
const CELL_HEIGHTS = [2, 4, 7, 10, 13, 16, 18, 20, 22, 26, 32, 40];
const CELL_ASPECT_RATIO = 0.55;
/** The size of the rulers, in pixels. */
export const MARGIN = { x: 38, y: 22 };

export const zoom = createPreference("zoom", CELL_HEIGHTS.indexOf(innerWidth < 700 ? 18 : 20));
export const cellSize = computed(() => {
  const height = CELL_HEIGHTS[zoom.value] ?? 20;
  return { width: Math.round(height * CELL_ASPECT_RATIO), height };
});
/** The scroll offset and the size of the scroll container. */
export const view = signal({ x: 0, y: 0, width: 0, height: 0 });

export function changeZoom(levels: number): void {
  zoom.value = Math.min(Math.max(zoom.value + levels, 0), CELL_HEIGHTS.length - 1);
}

export function getVisibleCells(): Rectangle {
  const [{ x, y, width, height }, size] = [view.value, cellSize.value];
  return {
    x: Math.floor(x / size.width),
    y: Math.floor(y / size.height),
    width: Math.ceil(width / size.width) + 1,
    height: Math.ceil(height / size.height) + 1,
  };
}

/** A cell's top left corner, relative to the scroll container. */
export function cellToPixel({ x, y }: Point): Point {
  return {
    x: MARGIN.x + x * cellSize.value.width - view.value.x,
    y: MARGIN.y + y * cellSize.value.height - view.value.y,
  };
}

export function pixelToCell({ x, y }: Point): Point {
  return {
    x: Math.floor((x - MARGIN.x + view.value.x) / cellSize.value.width),
    y: Math.floor((y - MARGIN.y + view.value.y) / cellSize.value.height),
  };
}
