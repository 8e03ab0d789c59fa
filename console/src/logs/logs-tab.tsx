import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { useEffect, useLayoutEffect } from "preact/hooks";

import type { KaonFunction } from "../api/objects";
import { href, route, setQuery } from "../app/router";
import {
  Button,
  Card,
  CopyButton,
  Empty,
  Failed,
  LinkButton,
  Loading,
  namespaceFlag,
  plural,
  Status,
  toastError,
  visible,
} from "../ui";
import { download } from "../ui/download";
import { useLogFeed, type LogFeed } from "./feed";
import { isNarrowed, matcherOf, type LogFilter } from "./filter";
import { plainLine, type LogLine } from "./line";
import { LineDetail } from "./line-detail";
import { LogList } from "./log-list";
import { Toolbar } from "./toolbar";
import "./logs-tab.css";

function filterInAddress(): LogFilter {
  const { q = "", stream = "", revision = "", request = "" } = route.value.query;
  return { search: q, stream, revision, request };
}

interface NoLinesProps {
  fn: KaonFunction;
  feed: LogFeed;
  filter: LogFilter;
}

function NoLines({ fn, feed, filter }: NoLinesProps): JSX.Element {
  const { namespace, name } = fn.metadata;
  const error = feed.error.value;
  if (!feed.isLoaded.value) return error ? <Failed error={error} /> : <Loading />;
  if (feed.earlier.value === "loading") return <Loading label="Searching earlier lines" />;
  if (isNarrowed(filter)) {
    const clear = (): void => setQuery({ q: "", stream: "", revision: "", request: "" });
    return (
      <Empty
        icon="search"
        title="No line matches"
        action={<Button onClick={clear}>Clear the filters</Button>}
      >
        New lines that match will appear here.
      </Empty>
    );
  }
  return (
    <Empty
      icon="logs"
      title="Nothing has been logged"
      action={
        <LinkButton icon="play" needs="invoke" href={href.function(namespace, name, "call")}>
          Make a test call
        </LinkButton>
      }
      command={`kaon call ${name}${namespaceFlag(namespace)}`}
    >
      Whatever the function prints appears here at once.
    </Empty>
  );
}

interface FooterProps {
  name: string;
  feed: LogFeed;
  isFollowing: boolean;
}

function Connection({ feed, isFollowing }: FooterProps): JSX.Element {
  const error = feed.error.value;
  if (error) {
    return (
      <Status tone="warn" title={error.message}>
        Reconnecting
      </Status>
    );
  }
  return isFollowing ? <Status tone="good">Live</Status> : <Status>Paused</Status>;
}

function Footer(props: FooterProps): JSX.Element {
  const { name, feed } = props;
  void feed.changes.value;
  const { lineCount, matchCount, hasDropped } = feed.buffer;
  const hasEarlier = feed.earlier.value !== "none" && !hasDropped;
  const held = `${hasEarlier || hasDropped ? "the last " : ""}${plural(lineCount, "line")}`;
  // What is saved may well end up in a terminal.
  const texts = (): string[] => feed.buffer.matches.map((line) => `${visible(plainLine(line))}\n`);

  return (
    <footer class="row logs-footer">
      <Connection {...props} />
      <span class="faint logs-count">
        {matchCount < lineCount && `${plural(matchCount, "match", "matches")} in `}
        {held}
      </span>
      {hasEarlier && (
        <Button small busy={feed.earlier.value === "loading"} onClick={() => feed.loadEarlier()}>
          Load earlier
        </Button>
      )}
      <span class="grow" />
      <CopyButton label="Copy these lines" text={() => texts().join("")} />
      <Button
        variant="ghost"
        small
        icon="download"
        label="Download these lines"
        onClick={() => download(`${name}.log`, [texts().join("")])}
      />
    </footer>
  );
}

export function LogsTab({ fn }: { fn: KaonFunction }): JSX.Element {
  const filter = filterInAddress();
  const { search, stream, revision, request } = filter;
  const feed = useLogFeed(fn, request);
  const following = useSignal(true);
  const selected = useSignal<LogLine | undefined>(undefined);
  const isLoaded = feed.isLoaded.value;

  // A line that stays selected stays in place, so clearing a search shows what is around it.
  useLayoutEffect(() => {
    const passes = matcherOf(filter);
    if (selected.value && !passes(selected.value)) selected.value = undefined;
    if (!selected.value) following.value = true;
    feed.filter(passes);
  }, [feed, search, stream, revision]);

  useLayoutEffect(() => {
    selected.value = undefined;
    following.value = true;
  }, [feed]);

  useEffect(() => {
    if (isLoaded && isNarrowed(filter)) feed.loadEarlier().catch(toastError);
  }, [feed, isLoaded, isNarrowed(filter)]);

  return (
    <>
      <Toolbar filter={filter} revisions={[...feed.buffer.revisions]} following={following} />
      <Card flush class="fill logs-card">
        {feed.buffer.rows.length > 0 ? (
          <LogList feed={feed} search={search} following={following} selected={selected} />
        ) : (
          <div class="logs-none">
            <NoLines fn={fn} feed={feed} filter={filter} />
          </div>
        )}
        {selected.value && (
          <LineDetail
            line={selected.value}
            search={search}
            onRequest={request ? undefined : (id) => setQuery({ request: id, q: "", stream: "" })}
            onClose={() => (selected.value = undefined)}
          />
        )}
        {isLoaded && <Footer name={fn.metadata.name} feed={feed} isFollowing={following.value} />}
      </Card>
    </>
  );
}
