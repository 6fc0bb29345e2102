// The grid: a fixed canvas in a scroll container, and a hidden field that receives the input.
import { useSignalEffect } from "@preact/signals";
import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";

import type { Point } from "../../pkg/funge";
import { colours, isColoured } from "../checking";
import * as editing from "../editing";
import { revealedPoint } from "../running";
import { setHoveredCell, Tooltip } from "../views/tooltip";
import { focusGrid } from "./focus";
import { hasFocus, InputField } from "./input";
import { cellSize, MARGIN, pixelToCell, view } from "./metrics";
import { paintGrid } from "./paint";
import { manageScrolling, SCROLL_MARGIN_CELLS } from "./scroll";

export function Grid(): JSX.Element {
  const scroller = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  useEffect(() => (scroller.current ? manageScrolling(scroller.current) : undefined), []);
  useSignalEffect(() => {
    const context = canvas.current?.getContext("2d", { alpha: false });
    if (!context) return;
    const { width, height } = view.value;
    const [deviceWidth, deviceHeight] = [
      Math.round(width * devicePixelRatio),
      Math.round(height * devicePixelRatio),
    ];
    if (context.canvas.width !== deviceWidth || context.canvas.height !== deviceHeight) {
      Object.assign(context.canvas, { width: deviceWidth, height: deviceHeight });
      Object.assign(context.canvas.style, { width: `${width}px`, height: `${height}px` });
    }
    context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    paintGrid(context, hasFocus.value);
    context.canvas.dataset.coloured = String(isColoured.value);
  });

  const getEventPoint = ({ offsetX, offsetY }: MouseEvent): Point =>
    pixelToCell({ x: offsetX, y: offsetY });
  return (
    <div class="grid">
      <div class="scroller" ref={scroller} tabIndex={-1}>
        <Spacer>
          <canvas
            ref={canvas}
            aria-hidden
            onPointerDown={(event) => {
              if (event.pointerType === "mouse")
                event.currentTarget.setPointerCapture(event.pointerId);
            }}
            onMouseDown={(event) => {
              if (event.button !== 0) return;
              event.preventDefault();
              editing.moveCursor(getEventPoint(event), event.shiftKey);
              setHoveredCell(undefined);
              focusGrid();
            }}
            onMouseMove={(event) => {
              const point = getEventPoint(event);
              if (event.buttons !== 1) setHoveredCell(point);
              else if (!editing.isSamePoint(point, editing.caret.value.point))
                editing.moveCursor(point, true);
            }}
            onMouseLeave={() => setHoveredCell(undefined)}
            onDblClick={() => editing.toggleBreakpoint()}
          />
        </Spacer>
      </div>
      <InputField />
      <Tooltip />
    </div>
  );
}

/** Sets the scrollable size of the container. */
function Spacer({ children }: { children: JSX.Element }): JSX.Element {
  const [text, playfield] = [editing.extent.value, colours.value?.playfield];
  const { point } = editing.caret.value;
  const pointer = revealedPoint.value ?? point;
  const [lastX, lastY] = [Math.max(point.x, pointer.x), Math.max(point.y, pointer.y)];
  const columnCount = Math.max(text.width, playfield?.width ?? 0, lastX + 1) + SCROLL_MARGIN_CELLS;
  const rowCount =
    Math.max(text.height, playfield?.height ?? 0, lastY + 1) + SCROLL_MARGIN_CELLS / 2;
  const [width, height] = [
    MARGIN.x + columnCount * cellSize.value.width,
    MARGIN.y + rowCount * cellSize.value.height,
  ];
  return (
    <div class="spacer" style={{ width: `${width}px`, height: `${height}px` }}>
      {children}
    </div>
  );
}
