// Moves breakpoints with their cells through a refactoring, its undo and its redo.
import type { CellMove, Point } from "../pkg/funge";
import { type BreakpointMapping, containsPoint, isSamePoint } from "./editing";
import type { Breakpoint } from "./program";

/**
 * `moves` covers every cell that the refactoring keeps, so the mapping also handles breakpoints
 * that are set later. A breakpoint on a removed cell is restored with that cell.
 */
export function createBreakpointMapping(moves: CellMove[]): BreakpointMapping {
  // A blank that is overwritten counts as unmoved, so the cell that moved onto it has priority.
  const isIdentity = ({ from, to }: CellMove): number => Number(isSamePoint(from, to));
  const sortedMoves = moves.toSorted((a, b) => isIdentity(a) - isIdentity(b));
  let removed: Breakpoint[] = [];
  function moveBreakpoints(breakpoints: Breakpoint[], source: End, target: End): Breakpoint[] {
    const moved = [...removed];
    removed = [];
    for (const breakpoint of breakpoints) {
      const point = findTarget(sortedMoves, breakpoint, source, target);
      if (point) moved.push({ ...breakpoint, ...point });
      else removed.push(breakpoint);
    }
    return moved.filter((a, index) => moved.findLastIndex((b) => isSamePoint(a, b)) === index);
  }
  return {
    apply: (breakpoints) => moveBreakpoints(breakpoints, "from", "to"),
    revert: (breakpoints) => moveBreakpoints(breakpoints, "to", "from"),
  };
}

type End = "from" | "to";

function findTarget(moves: CellMove[], point: Point, source: End, target: End): Point | undefined {
  const move = moves.find((it) =>
    containsPoint({ ...it[source], width: it.width, height: 1 }, point),
  );
  return move && { x: move[target].x + point.x - move[source].x, y: move[target].y };
}
