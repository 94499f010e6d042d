// Web addresses in the output. On a phone the one that a program prints for a login wraps over many rows.
"use strict";

function offerLinks(terminal, open) {
  const ADDRESS = /https?:\/\/[^\s"'<>`]*[^\s"'<>`.,:;!?)\]]/g;
  const MOST_ROWS = 100;

  function activate(_, text) {
    try {
      open(new URL(text).href);
    } catch (notAnAddress) {
      // It stays text.
    }
  }

  /** The text of the wrapped line that has this row, and the cell of each of its UTF-16 units. */
  function lineAround(row) {
    const buffer = terminal.buffer.active;
    const isWrapped = y => Math.abs(y - row) < MOST_ROWS && y < buffer.length && buffer.getLine(y).isWrapped;
    const line = { text: "", cells: [] };
    let y = row;
    while (y > 0 && isWrapped(y)) y--;
    do {
      for (let x = 0; x < terminal.cols; x++) {
        const cell = buffer.getLine(y).getCell(x);
        if (cell.getWidth() > 0) line.text += cell.getChars() || " ";
        while (line.cells.length < line.text.length) line.cells.push({ x: x + 1, y: y + 1 });
      }
    } while (isWrapped(++y));
    return line;
  }

  terminal.options.linkHandler = { activate };
  terminal.registerLinkProvider({
    provideLinks(rowFromOne, give) {
      const { text, cells } = lineAround(rowFromOne - 1);
      give(Array.from(text.matchAll(ADDRESS), ({ 0: address, index }) => ({
        text: address,
        range: { start: cells[index], end: cells[index + address.length - 1] },
        activate,
      })));
    },
  });
}
