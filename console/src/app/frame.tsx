// What stands around every page.

import type { JSX } from "preact";
import { useEffect, useErrorBoundary, useRef } from "preact/hooks";

import { asApiError } from "../api/client";
import { loaded, outage } from "../api/store";
import { Failed, formatTime, Loading, Spinner, Text } from "../ui";
import { CurrentPage } from "./pages";
import { route } from "./router";
import { Sidebar } from "./sidebar";
import "./frame.css";

function OutageBar(): JSX.Element | null {
  if (!outage.value || !loaded.value) return null;
  return (
    <div class="outage" role="alert">
      <Spinner />
      <span>
        <strong>Reconnecting.</strong> <Text>{outage.value.error.message}</Text> What you see is
        from {formatTime(outage.value.since)}.
      </span>
    </div>
  );
}

/** A page that throws leaves the others within reach. */
function Content({ place }: { place: string }): JSX.Element {
  const [crash, forget] = useErrorBoundary(reportError) as [unknown, () => void];
  useEffect(() => (crash ? forget() : undefined), [place]);

  if (crash)
    return (
      <Failed
        title="This page has failed"
        error={asApiError(crash)}
        retry={() => location.reload()}
      />
    );
  if (loaded.value) return <CurrentPage />;
  return outage.value ? <Failed error={outage.value.error} /> : <Loading />;
}

export function Frame(): JSX.Element {
  const main = useRef<HTMLElement>(null);
  const place = route.value.path.join("/");

  // As after loading a page: at its top, with the keyboard in it.
  useEffect(() => {
    main.current?.scrollTo(0, 0);
    if (!main.current?.contains(document.activeElement)) main.current?.focus();
  }, [place]);

  return (
    <div class="frame">
      <button type="button" class="button skip" onClick={() => main.current?.focus()}>
        Skip to the page
      </button>
      <Sidebar />
      <main ref={main} tabIndex={-1}>
        <OutageBar />
        <Content place={place} />
      </main>
    </div>
  );
}
