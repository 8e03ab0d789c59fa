import type { JSX } from "preact";

import { classes, Text } from "../ui";
import type { Row } from "./buffer";
import { excerptOf, piecesOf } from "./filter";
import "./log-row.css";

const SHORT_ID = 8;

const day = new Intl.DateTimeFormat("en", { month: "short", day: "2-digit" });
const clock = new Intl.DateTimeFormat("en", { timeStyle: "medium", hourCycle: "h23" });

export function Highlighted({ text, search }: { text: string; search: string }): JSX.Element {
  return (
    <>
      {piecesOf(text, search).map((piece) =>
        piece.isMatch ? (
          <mark>
            <Text>{piece.text}</Text>
          </mark>
        ) : (
          <Text>{piece.text}</Text>
        ),
      )}
    </>
  );
}

function Stamp({ time }: { time: string }): JSX.Element {
  const date = new Date(time);
  return (
    <>
      <span class="wide-only">{day.format(date)} </span>
      {clock.format(date)}
      <span class="wide-only">.{String(date.getMilliseconds()).padStart(3, "0")}</span>
    </>
  );
}

interface Props {
  id: string;
  row: Row;
  search: string;
  isSelected: boolean;
  onClick: () => void;
}

export function LogRow({ id, row, search, isSelected, onClick }: Props): JSX.Element {
  const { line, part, text } = row;
  const isFirst = part === 0;
  return (
    <div
      id={id}
      role="option"
      aria-selected={isSelected}
      class={classes("log-row", `log-${line.stream}`)}
      title={line.stream === "stderr" ? "stderr" : undefined}
      onClick={onClick}
    >
      <span class="log-time">{isFirst && <Stamp time={line.time} />}</span>
      <span class="log-revision wide-only">{isFirst && line.revision && `@${line.revision}`}</span>
      <span class="log-request wide-only">
        {isFirst && <Text>{line.request?.slice(0, SHORT_ID)}</Text>}
      </span>
      <span class="log-text">
        {isFirst && line.stream === "platform" && <span class="log-speaker">kaon: </span>}
        <Highlighted text={excerptOf(text, search)} search={search} />
      </span>
    </div>
  );
}
