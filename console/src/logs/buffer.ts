// The lines that the page holds, and the rows of those that pass its filter.

import type { LogLine } from "./line";

export const MOST_ROWS = 200_000;
const MOST_CHARACTERS = 32 << 20;
const MOST_ROWS_OF_A_LINE = 60;

/** Dropping is paid for by the row, so a full buffer drops a good many at once. */
const KEPT_WHEN_FULL = 0.9;

/** A line with line ends in its text, such as a stack trace, has several rows. */
export interface Row {
  line: LogLine;
  part: number;
  text: string;
}

function rowsOf(line: LogLine): Row[] {
  const texts = line.text.replace(/\r?\n$/, "").split(/\r?\n/);
  if (texts.length > MOST_ROWS_OF_A_LINE) {
    // The end of a trace names the error.
    const hidden = texts.length - MOST_ROWS_OF_A_LINE + 1;
    texts.splice(MOST_ROWS_OF_A_LINE / 2, hidden, `… ${hidden} more rows: select to see them`);
  }
  return texts.map((text, part) => ({ line, part, text }));
}

export class LogBuffer {
  /** Those that pass the filter. The array grows in place. */
  rows: Row[] = [];
  lineCount = 0;
  matchCount = 0;
  readonly revisions = new Set<number>();
  hasDropped = false;

  private all: Row[] = [];
  private characters = 0;
  private passes: (line: LogLine) => boolean = () => true;

  get firstPosition(): number | undefined {
    return this.all[0]?.line.position;
  }

  get lastPosition(): number | undefined {
    return this.all.at(-1)?.line.position;
  }

  get matches(): LogLine[] {
    return this.rows.filter((row) => row.part === 0).map((row) => row.line);
  }

  append(lines: LogLine[]): void {
    for (const line of lines) for (const row of rowsOf(line)) this.add(row);
    if (this.all.length > MOST_ROWS || this.characters > MOST_CHARACTERS) this.dropOldest();
  }

  prepend(lines: LogLine[]): void {
    this.refill([...lines.flatMap(rowsOf), ...this.all]);
    this.append([]);
  }

  filter(passes: (line: LogLine) => boolean): void {
    this.passes = passes;
    this.refill(this.all);
  }

  /** Of the first row of the line at this position, or else of the next one. */
  indexOf(position: number): number {
    let [low, high] = [0, this.rows.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.rows[middle]?.line.position ?? Infinity) < position) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  private add(row: Row): void {
    const { line, part } = row;
    this.all.push(row);
    if (part > 0) {
      if (this.rows.at(-1)?.line === line) this.rows.push(row);
      return;
    }
    this.lineCount++;
    this.characters += line.text.length;
    if (line.revision) this.revisions.add(line.revision);
    if (this.passes(line)) {
      this.rows.push(row);
      this.matchCount++;
    }
  }

  private refill(rows: Row[]): void {
    this.all = [];
    this.rows = [];
    this.lineCount = this.matchCount = this.characters = 0;
    for (const row of rows) this.add(row);
  }

  private dropOldest(): void {
    let characters = this.characters;
    const first = this.all.findIndex(({ line, part }, index) => {
      if (part > 0) return false;
      const fits =
        this.all.length - index <= MOST_ROWS * KEPT_WHEN_FULL &&
        characters <= MOST_CHARACTERS * KEPT_WHEN_FULL;
      characters -= line.text.length;
      return fits;
    });
    this.refill(this.all.slice(first));
    this.hasDropped = true;
  }
}
