// Draws the characters. They dominate the cost of a frame, so they are cached on a separate canvas,
// on which only changed rows are redrawn.
import { signal } from "@preact/signals";

import type { Point, Rectangle } from "../../pkg/funge";
import { getColourName } from "../checking";
import { containsPoint, getGlyphs, text } from "../editing";
import { snapshot } from "../running";
import { getColour } from "../theme";
import { cellSize, cellToPixel } from "./metrics";

export const FONT = '"JetBrains Mono", ui-monospace, monospace';
/** Below this cell height in pixels, each character is drawn as a block. */
export const MIN_READABLE_HEIGHT = 7;
const SPACE = 32;

/** A column of the window, its code point and its colour. */
type Character = [number, number, string];

const hasFont = signal(false);
void document.fonts.load(`16px ${FONT}`).finally(() => (hasFont.value = true));

const layer = document.createElement("canvas");
/** Cache keys of `layer`: one for its geometry and font, and one for each row. */
let [cachedLayoutKey, cachedRowKeys] = ["", [] as string[]];

export function paintText(target: CanvasRenderingContext2D, viewport: Rectangle): void {
  const [context, scale] = [layer.getContext("2d"), devicePixelRatio];
  const size = { width: target.canvas.width, height: target.canvas.height };
  if (!context || size.width * size.height === 0) return;
  const [corner, { width, height }] = [cellToPixel(viewport), cellSize.value];
  const layout = JSON.stringify([
    size,
    scale,
    corner,
    cellSize.value,
    viewport.height,
    hasFont.value,
  ]);
  if (layout !== cachedLayoutKey) {
    [cachedLayoutKey, cachedRowKeys] = [layout, []];
    Object.assign(layer, size);
    context.scale(scale, scale);
    [context.font, context.textAlign, context.textBaseline] = [
      `${height * 0.74}px ${FONT}`,
      "center",
      "middle",
    ];
  }
  const getRowTop = (row: number): number => Math.round((corner.y + row * height) * scale) / scale;
  getRowCharacters(viewport).forEach((characters, row) => {
    const key = characters.join();
    if (key === cachedRowKeys[row]) return;
    cachedRowKeys[row] = key;
    const y = getRowTop(row);
    context.clearRect(0, y, size.width, getRowTop(row + 1) - y);
    for (const [column, glyph, style] of characters) {
      const x = corner.x + column * width;
      context.fillStyle = style;
      if (height < MIN_READABLE_HEIGHT) context.fillRect(x, y, width, height * 0.8);
      else context.fillText(String.fromCodePoint(glyph), x + width / 2, y + height * 0.54);
    }
  });
  target.drawImage(layer, 0, 0, size.width / scale, size.height / scale);
}

/** The non-blank characters of each row of `window`. */
function getRowCharacters(viewport: Rectangle): Character[][] {
  void text.value;
  const run = snapshot.value;
  const pointers = new Set(run?.pointers.map(({ point }) => `${point?.x},${point?.y}`));
  const getRewrittenGlyph = (point: Point): number | undefined =>
    run && containsPoint(run.area, point)
      ? run.rewrittenGlyphs[(point.y - run.area.y) * run.area.width + point.x - run.area.x]
      : undefined;
  const rows = Array.from({ length: viewport.height }, (): Character[] => []);
  getGlyphs(viewport).forEach((sourceGlyph, index) => {
    const [column, row] = [index % viewport.width, Math.floor(index / viewport.width)];
    const point = { x: viewport.x + column, y: viewport.y + row };
    const rewritten = getRewrittenGlyph(point);
    const glyph = rewritten || sourceGlyph;
    if (glyph === SPACE) return;
    const isPointer = run && pointers.has(`${point.x},${point.y}`);
    const name = isPointer ? "on-thread" : rewritten ? "rewritten" : `cell-${getColourName(point)}`;
    rows[row]?.push([column, glyph, getColour(name) || getColour("text")]);
  });
  return rows;
}
