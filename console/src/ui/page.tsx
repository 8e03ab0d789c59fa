// The parts that pages are laid out with.

import type { ComponentChildren, JSX } from "preact";
import { useId } from "preact/hooks";

import { useTitle } from "../app/router";
import { classes } from "./classes";
import { Text, visible } from "./text";
import "./page.css";

interface PageProps {
  title: string;
  /** The list that this page is an item of. */
  parent?: { label: string; href: string };
  /** Beside the title. */
  badge?: ComponentChildren;
  /** Under the title. */
  summary?: ComponentChildren;
  actions?: ComponentChildren;
  children: ComponentChildren;
}

/** A column with gaps. A child with the class `fill` takes what is left of the window's height. */
export function Page({ title, parent, badge, summary, actions, children }: PageProps): JSX.Element {
  useTitle(visible(title));
  return (
    <div class="page">
      <header class="page-header">
        <div class="page-title">
          {parent && (
            <a class="page-parent" href={parent.href}>
              {parent.label}
            </a>
          )}
          <h1>
            <Text>{title}</Text>
          </h1>
          {badge}
        </div>
        {actions && <div class="row">{actions}</div>}
        {summary && <div class="page-summary">{summary}</div>}
      </header>
      {children}
    </div>
  );
}

interface CardProps {
  title?: string;
  actions?: ComponentChildren;
  /** Without padding, for a table or a list. */
  flush?: boolean;
  class?: string;
  children: ComponentChildren;
}

/** With a title, it is a region of that name. */
export function Card({ title, actions, flush, class: extra, children }: CardProps): JSX.Element {
  const id = useId();
  return (
    <section class={classes("card", extra)} aria-labelledby={title && id}>
      {title && (
        <header class="card-header">
          <h2 id={id}>
            <Text>{title}</Text>
          </h2>
          {actions && <div class="row">{actions}</div>}
        </header>
      )}
      <div class={classes("card-body", flush && "card-flush")}>{children}</div>
    </section>
  );
}

interface TabsProps {
  label: string;
  tabs: { label: ComponentChildren; href: string; current: boolean }[];
}

/** Links, since each tab has an address. */
export function Tabs({ label, tabs }: TabsProps): JSX.Element {
  return (
    <nav class="tabs" aria-label={label}>
      {tabs.map((tab) => (
        <a key={tab.href} href={tab.href} aria-current={tab.current ? "page" : undefined}>
          {tab.label}
        </a>
      ))}
    </nav>
  );
}

/** Names and values. Those without a value are left out. */
export function Facts({ facts }: { facts: [string, ComponentChildren][] }): JSX.Element {
  return (
    <dl class="facts">
      {facts
        .filter(([, value]) => value || value === 0)
        .map(([name, value]) => (
          <div key={name}>
            <dt>
              <Text>{name}</Text>
            </dt>
            <dd>{typeof value === "string" ? <Text>{value}</Text> : value}</dd>
          </div>
        ))}
    </dl>
  );
}

/** A strip of Stat. */
export function Stats({ children }: { children: ComponentChildren }): JSX.Element {
  return <dl class="stats">{children}</dl>;
}

interface StatProps {
  label: string;
  note?: ComponentChildren;
  bad?: boolean;
  /** How full it is, from 0 to 1, for a bar under the value. */
  share?: number | undefined;
  children: ComponentChildren;
}

export function Stat({ label, note, bad, share, children }: StatProps): JSX.Element {
  return (
    <div class="stat">
      <dt>{label}</dt>
      <dd>
        <span class={classes("stat-value", bad && "stat-bad")}>{children}</span>{" "}
        {note && <span class="stat-note">{note}</span>}
        {share !== undefined && <progress class="stat-bar" aria-label={label} value={share} />}
      </dd>
    </div>
  );
}
