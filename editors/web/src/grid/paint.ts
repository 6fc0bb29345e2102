// Draws the visible cells, back to front. It reads signals, so an effect that calls it reruns when
// any of them changes.
import type { Point, Rectangle } from "../../pkg/funge";
import { cursorInspection, colours, findings } from "../checking";
import { breakpoints, caret, containsPoint, selection } from "../editing";
import { snapshot } from "../running";
import { getColour, getThreadColour } from "../theme";
import { cellSize, MARGIN, cellToPixel, view, getVisibleCells } from "./metrics";
import { FONT, MIN_READABLE_HEIGHT, paintText } from "./text";

type Context = CanvasRenderingContext2D;

export function paintGrid(context: Context, hasFocus: boolean): void {
  const viewport = getVisibleCells();
  context.textBaseline = "middle";
  paintPlayfield(context, viewport);
  paintHeatMap(context);
  if (snapshot.value?.state !== "running" && !snapshot.value?.heatMap.length) paintPath(context);
  for (const point of breakpoints.value) fillArea(context, point, getColour("error"), 0.18, 2);
  paintRun(context);
  paintSelection(context);
  paintText(context, viewport);
  paintFindings(context, viewport);
  paintMarkers(context, hasFocus);
  paintRulers(context, viewport);
}

function getPixelBounds(area: Point | Rectangle): [number, number, number, number] {
  const { x, y } = cellToPixel(area);
  const { width, height } = "width" in area ? area : { width: 1, height: 1 };
  return [x, y, width * cellSize.value.width, height * cellSize.value.height];
}

function fillArea(
  context: Context,
  area: Point | Rectangle,
  style: string,
  alpha = 1,
  radius = 0,
): void {
  [context.fillStyle, context.globalAlpha] = [style, alpha];
  context.beginPath();
  context.roundRect(...getPixelBounds(area), radius);
  context.fill();
  context.globalAlpha = 1;
}

function strokeArea(context: Context, area: Point | Rectangle, style: string, width: number): void {
  [context.strokeStyle, context.lineWidth] = [style, width];
  context.beginPath();
  context.roundRect(...getPixelBounds(area), 2);
  context.stroke();
}

function indexToPoint(viewport: Rectangle, index: number): Point {
  return {
    x: viewport.x + (index % viewport.width),
    y: viewport.y + Math.floor(index / viewport.width),
  };
}

function paintPlayfield(context: Context, viewport: Rectangle): void {
  const playfield = colours.value?.playfield;
  context.fillStyle = getColour(playfield ? "outside" : "surface");
  context.fillRect(0, 0, view.value.width, view.value.height);
  context.fillStyle = getColour("surface");
  if (playfield) context.fillRect(...getPixelBounds(playfield));
  if (cellSize.value.height >= 2 * MIN_READABLE_HEIGHT) {
    context.fillStyle = getColour("grid");
    const [left, top, width, height] = getPixelBounds(viewport);
    for (let x = 0; x < width; x += cellSize.value.width)
      context.fillRect(left + x, top, 0.5, height);
    for (let y = 0; y < height; y += cellSize.value.height)
      context.fillRect(left, top + y, width, 0.5);
  }
  if (playfield) strokeArea(context, playfield, getColour("edge"), 1);
}

function paintHeatMap(context: Context): void {
  const run = snapshot.value;
  run?.heatMap.forEach((level, index) => {
    if (level > 0)
      fillArea(context, indexToPoint(run.area, index), getColour("heat"), 0.05 + 0.42 * level ** 3);
  });
}

function paintPath(context: Context): void {
  const { width, height } = cellSize.value;
  for (const point of cursorInspection.value?.steps ?? [])
    fillArea(context, point, getColour("path"), 0.13);
  [context.fillStyle, context.globalAlpha] = [getColour("path"), 0.6];
  for (const { point, delta } of cursorInspection.value?.blanks ?? []) {
    const { x, y } = cellToPixel(point);
    if (delta.y === 0) context.fillRect(x, y + height / 2 - 0.75, width, 1.5);
    else if (delta.x === 0) context.fillRect(x + width / 2 - 0.75, y, 1.5, height);
    else context.fillRect(x + width / 2 - 1, y + height / 2 - 1, 2, 2);
  }
  context.globalAlpha = 1;
}

function paintRun(context: Context): void {
  const run = snapshot.value;
  if (!run) return;
  run.rewrittenGlyphs.forEach((glyph, index) => {
    if (glyph) fillArea(context, indexToPoint(run.area, index), getColour("rewritten"), 0.16);
  });
  const trail = run.state === "ended" ? [] : run.trail.slice(0, 12);
  trail.forEach((point, age) => fillArea(context, point, getColour("trail"), 0.4 * 0.8 ** age, 2));
  for (const { point, thread } of run.pointers.toReversed()) {
    if (point) fillArea(context, point, getThreadColour(thread), 1, 2);
  }
}

function paintSelection(context: Context): void {
  const { width, height } = selection.value;
  if (width * height > 1) fillArea(context, selection.value, getColour("accent"), 0.22);
}

function paintFindings(context: Context, viewport: Rectangle): void {
  for (const { places, severity } of findings.value) {
    for (const span of places.filter(({ y }) => containsPoint(viewport, { x: viewport.x, y }))) {
      const [x, y, width, height] = getPixelBounds(span);
      if (severity !== "hint") fillArea(context, span, getColour(severity), 0.14);
      context.fillStyle = getColour(severity);
      context.fillRect(x, y + height - 2, width, severity === "hint" ? 1 : 2);
    }
  }
}

function paintMarkers(context: Context, hasFocus: boolean): void {
  for (const point of breakpoints.value) strokeArea(context, point, getColour("error"), 1.5);
  const run = snapshot.value;
  for (const { point, delta, thread } of run?.state === "ended" ? [] : (run?.pointers ?? [])) {
    if (point) paintArrow(context, point, delta, getThreadColour(thread));
  }
  const { point, delta, otherArm, isProtected } = caret.value;
  if (otherArm) {
    context.setLineDash([3, 2]);
    strokeArea(context, otherArm, getColour("accent"), 1);
    context.setLineDash([]);
  }
  const focusColour = getColour(isProtected ? "warning" : "accent");
  strokeArea(context, point, hasFocus ? focusColour : getColour("muted"), hasFocus ? 2 : 1);
  if (hasFocus) paintArrow(context, point, delta, focusColour);
}

/** Draws an arrowhead on the edge of the cell at `point` that `delta` points through. */
function paintArrow(context: Context, point: Point, delta: Point, style: string): void {
  const [x, y, width, height] = getPixelBounds(point);
  const size = height / 5;
  context.save();
  context.translate(
    x + (width / 2) * (1 + Math.sign(delta.x)),
    y + (height / 2) * (1 + Math.sign(delta.y)),
  );
  context.rotate(Math.atan2(delta.y, delta.x));
  context.fillStyle = style;
  context.fill(new Path2D(`M0 ${-size}L${size + 1} 0L0 ${size}Z`));
  context.restore();
}

function paintRulers(context: Context, viewport: Rectangle): void {
  const [{ width, height }, firstRow] = [cellSize.value, colours.value?.firstRow ?? 0];
  context.fillStyle = getColour("surface");
  context.fillRect(0, 0, view.value.width, MARGIN.y - 2);
  context.fillRect(0, 0, MARGIN.x - 2, view.value.height);
  context.font = `10px ${FONT}`;
  const getTickInterval = (size: number, minSpacing: number): number =>
    [1, 5, 10, 20, 50, 100].find((cells) => cells * size >= minSpacing) ?? 100;
  const { point } = caret.value;
  context.textAlign = "left";
  for (let x = viewport.x; x < viewport.x + viewport.width; x++) {
    const left = cellToPixel({ x, y: 0 }).x;
    context.fillStyle = getColour("muted");
    if (x % getTickInterval(width, 70) === 0 && left >= MARGIN.x)
      context.fillText(`${x}`, left + 2, MARGIN.y / 2);
  }
  context.textAlign = "right";
  for (let y = Math.max(viewport.y, firstRow); y < viewport.y + viewport.height; y++) {
    const middle = cellToPixel({ x: 0, y }).y + height / 2;
    context.fillStyle = getColour(y === point.y ? "text" : "muted");
    if ((y - firstRow) % getTickInterval(height, 13) === 0 && middle > MARGIN.y) {
      context.fillText(`${y - firstRow}`, MARGIN.x - 8, middle + 1);
    }
  }
}
