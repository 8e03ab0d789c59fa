import type { LogLine } from "./line";

/** As it stands in the address. An empty value lets every line pass. */
export interface LogFilter {
  search: string;
  stream: string;
  revision: string;
  request: string;
}

export interface Piece {
  text: string;
  isMatch: boolean;
}

const LONGEST_ROW = 400;
const LATEST_MATCH = 60;
const LEAD_OF_MATCH = 16;

export function isNarrowed(filter: LogFilter): boolean {
  return Object.values(filter).some((value) => value !== "");
}

/** Finds the words as they are, in any case. */
function patternOf(search: string): RegExp {
  return new RegExp(`(${search.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "i");
}

/** A search also finds the lines of a request whose id is pasted. */
export function matcherOf({ search, stream, revision, request }: LogFilter) {
  const pattern = patternOf(search);
  return (line: LogLine): boolean =>
    (!stream || line.stream === stream) &&
    (!revision || line.revision === Number(revision)) &&
    (!request || line.request === request) &&
    (!search || pattern.test(line.text) || line.request === search.trim());
}

export function piecesOf(text: string, search: string): Piece[] {
  const parts = search ? text.split(patternOf(search)) : [text];
  return parts.map((part, index) => ({ text: part, isMatch: index % 2 === 1 }));
}

/** As much as a row can show, starting near the first match if that would be out of sight. */
export function excerptOf(text: string, search: string): string {
  const match = search ? text.search(patternOf(search)) : -1;
  const start = match > LATEST_MATCH ? match - LEAD_OF_MATCH : 0;
  const end = start + LONGEST_ROW;
  return `${start > 0 ? "…" : ""}${text.slice(start, end)}${end < text.length ? "…" : ""}`;
}
