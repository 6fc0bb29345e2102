// A model of the grid's text, independent of the Rust implementation. A grid is an array of rows,
// and a row is an array of cells. A character occupies one cell for each of its UTF-8 bytes: the
// first holds the character, and the others hold "".

const getCells = (character) => [character, ...Array(Buffer.byteLength(character) - 1).fill("")];

export function parseGrid(text) {
  return text.split(/\r\n|\r|\n/).map((line) => [...line].flatMap(getCells));
}

/** A canonical text of `grid`, without trailing blanks and empty rows. */
export function formatGrid(grid) {
  const lines = Array.from(grid, (row = []) => row.join("").replace(/ +$/, ""));
  return lines.join("\n").replace(/\n+$/, "");
}

/** The column at which the character that occupies column `x` of `row` starts. */
export function findCharacterStart(row = [], x) {
  return row[x] === "" ? findCharacterStart(row, x - 1) : x;
}

/** The column after the character that occupies column `x` of `row`. */
export function findCharacterEnd(row = [], x) {
  return row[x + 1] === "" ? findCharacterEnd(row, x + 1) : x + 1;
}

/** Writes `cells` eastwards from (`x`, `y`). A partly overwritten character becomes blanks. */
function writeCells(grid, x, y, cells) {
  const end = x + cells.length;
  const oldRow = grid[y] ?? [];
  const row = Array.from({ length: Math.max(oldRow.length, end) }, (_, it) => oldRow[it] ?? " ");
  row.fill(" ", findCharacterStart(row, x), findCharacterEnd(row, end - 1));
  row.splice(x, cells.length, ...cells);
  return Object.assign([...grid], { [y]: row });
}

/** Writes the lines of `text`, padded to equal width, with their top left at (`x`, `y`). */
export function writeText(grid, { x, y }, text) {
  const rows = parseGrid(text.replace(/\r?\n$/, ""));
  const width = Math.max(...rows.map((row) => row.length));
  if (width === 0) return grid;
  const padRow = (row) => [...row, ...Array(width - row.length).fill(" ")];
  return rows.reduce((it, row, index) => writeCells(it, x, y + index, padRow(row)), grid);
}

export function clearRectangle(grid, rectangle) {
  return writeText(grid, rectangle, `${" ".repeat(rectangle.width)}\n`.repeat(rectangle.height));
}

/** A character that is only partly inside the rectangle is read as blanks. */
export function readRectangle(grid, { x, y, width, height }) {
  const readCell = (row, column) =>
    findCharacterStart(row, column) >= x && findCharacterEnd(row, column) <= x + width
      ? (row?.[column] ?? " ")
      : " ";
  const readRow = (row) => Array.from({ length: width }, (_, it) => readCell(row, x + it)).join("");
  return Array.from({ length: height }, (_, it) => readRow(grid[y + it])).join("\n");
}
