import type { Signal } from "@preact/signals";
import type { JSX } from "preact";

import { setQuery } from "../app/router";
import { Button, SearchBox, Text, visible } from "../ui";
import type { LogFilter } from "./filter";

const STREAMS = ["stdout", "stderr", "platform"];

interface ChoiceProps {
  label: string;
  all: string;
  value: string;
  values: string[];
  describe?: (value: string) => string;
  onChange: (value: string) => void;
}

/** A value from the address is offered even if no line has it. */
function Choice({ label, all, value, values, describe, onChange }: ChoiceProps): JSX.Element {
  const offered = value === "" || values.includes(value) ? values : [value, ...values];
  return (
    <select
      aria-label={label}
      value={value}
      onChange={(event) => onChange(event.currentTarget.value)}
    >
      <option value="">{all}</option>
      {offered.map((each) => (
        <option key={each} value={each}>
          {visible(describe?.(each) ?? each)}
        </option>
      ))}
    </select>
  );
}

interface Props {
  filter: LogFilter;
  revisions: number[];
  following: Signal<boolean>;
}

export function Toolbar({ filter, revisions, following }: Props): JSX.Element {
  return (
    <div class="row logs-toolbar">
      <SearchBox label="Search the log" value={filter.search} onInput={(q) => setQuery({ q })} />
      <Choice
        label="Stream"
        all="All streams"
        value={filter.stream}
        values={STREAMS}
        onChange={(stream) => setQuery({ stream })}
      />
      <Choice
        label="Revision"
        all="All revisions"
        value={filter.revision}
        values={revisions.sort((a, b) => b - a).map(String)}
        describe={(number) => `Revision ${number}`}
        onChange={(revision) => setQuery({ revision })}
      />
      {filter.request && (
        <Button icon="close" title="Show all requests" onClick={() => setQuery({ request: "" })}>
          Request <Text>{filter.request.slice(0, 8)}</Text>
        </Button>
      )}
      <span class="grow wide-only" />
      <Button
        icon={following.value ? "pause" : "arrowDown"}
        onClick={() => (following.value = !following.value)}
      >
        {following.value ? "Pause" : "Follow"}
      </Button>
    </div>
  );
}
