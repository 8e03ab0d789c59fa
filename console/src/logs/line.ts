/** A line of a function's log, as the API gives it with `positions=true`. */
export interface LogLine {
  position: number;
  time: string;
  revision?: number;
  instance?: string;
  stream: "stdout" | "stderr" | "platform";
  request?: string;
  text: string;
}

/** As `kaon logs` prints it: each row of the text has the whole prefix. */
export function plainLine(line: LogLine): string {
  const speaker = line.stream === "platform" ? "kaon: " : "";
  const prefix = `${line.time} @${line.revision ?? 0} ${line.request ?? "-"} ${speaker}`;
  return line.text
    .split(/\r?\n/)
    .map((row) => prefix + row)
    .join("\n");
}
