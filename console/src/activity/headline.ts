// Python's traces, and Node's for a syntax error, begin with where it was and end with what it was.
const PLACE_FIRST =
  /Traceback \(most recent call last\):$|File "[^"]*", line \d+$|(?<=^|: )\/\S+:\d+$/;
const FRAME_OR_CARETS = /^ {2}File "|^\s*\^+$/;

function errorAfterPlaces(lines: string[]): string | undefined {
  const lastPlace = lines.findLastIndex((line) => FRAME_OR_CARETS.test(line));
  return lastPlace < 0 ? undefined : lines.slice(lastPlace + 1).find((line) => /^\S/.test(line));
}

/** A message of the server's, which may end in a stack trace, as one sentence. */
export function headline(message: string): string {
  const lines = message.trim().split("\n");
  const line = (lines[0] ?? "").replace(PLACE_FIRST, (place) => errorAfterPlaces(lines) ?? place);
  return line.charAt(0).toUpperCase() + line.slice(1);
}
