import type { JSX } from "preact";

import { Button, CopyButton, formatTime, Text } from "../ui";
import type { LogLine } from "./line";
import { Highlighted } from "./log-row";
import "./line-detail.css";

interface Props {
  line: LogLine;
  search: string;
  /** Absent where the log is already that of one request. */
  onRequest?: ((request: string) => void) | undefined;
  onClose: () => void;
}

/** All of one line, which its rows may have had no room for. */
export function LineDetail({ line, search, onRequest, onClose }: Props): JSX.Element {
  const { request } = line;
  const facts = [
    formatTime(line.time),
    line.stream,
    line.revision && `revision ${line.revision}`,
    line.instance && `instance ${line.instance}`,
    request && `request ${request}`,
  ];
  return (
    <section class="log-detail" aria-label="Selected line">
      <header>
        <span class="grow faint">
          <Text>{facts.filter(Boolean).join(" · ")}</Text>
        </span>
        <span class="row">
          {request && onRequest && (
            <Button small onClick={() => onRequest(request)}>
              Only this request
            </Button>
          )}
          <CopyButton text={line.text} label="Copy the line" />
          <Button variant="ghost" small icon="close" label="Close the line" onClick={onClose} />
        </span>
      </header>
      <pre tabIndex={0}>
        <Highlighted text={line.text} search={search} />
      </pre>
    </section>
  );
}
