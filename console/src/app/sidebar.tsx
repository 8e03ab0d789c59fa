import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { identity, server } from "../api/session";
import { signOut } from "../api/sign-in";
import { namespaces } from "../api/store";
import { Button, classes, Icon, Segmented, Text } from "../ui";
import { GoTo } from "./go-to";
import { Logo } from "./logo";
import { href, namespace, navigate, route, setQuery } from "./router";
import { SECTIONS } from "./sections";
import { chooseTheme, themeChoice } from "./theme";
import "./sidebar.css";

const THEMES = [
  { value: "system", title: "System theme", label: <Icon name="monitor" /> },
  { value: "light", title: "Light theme", label: <Icon name="sun" /> },
  { value: "dark", title: "Dark theme", label: <Icon name="moon" /> },
] as const;

function chooseNamespace(chosen: string): void {
  const { path } = route.value;
  const list = path[0] === "triggers" ? href.triggers : href.overview;
  if (path.length < 2) setQuery({ namespace: chosen });
  else navigate(list({ namespace: chosen }));
}

function NamespacePicker(): JSX.Element {
  const confined = identity.value?.namespace;
  const names = new Set([...(confined ? [] : namespaces.value), namespace.value].filter(Boolean));
  return (
    <select
      aria-label="Show namespace"
      value={namespace.value}
      disabled={confined !== undefined}
      title={confined && "Your token is for this namespace only."}
      onChange={(event) => chooseNamespace(event.currentTarget.value)}
    >
      {!confined && <option value="">All namespaces</option>}
      {[...names].map((name) => (
        <option key={name} value={name}>
          {name}
        </option>
      ))}
    </select>
  );
}

function Sections(): JSX.Element {
  const here = route.value.path[0] ?? "";
  return (
    <nav class="sections" aria-label="Sections">
      {SECTIONS.map((section) => (
        <a
          key={section.label}
          href={section.href()}
          aria-current={section.paths.includes(here) ? "page" : undefined}
        >
          <Icon name={section.icon} />
          {section.label}
        </a>
      ))}
    </nav>
  );
}

function Account({ open }: { open: boolean }): JSX.Element {
  return (
    <div class={classes("account", open && "account-open")}>
      <div class="row">
        <div class="grow">
          <div class="truncate">
            <Text>{identity.value?.name}</Text>
          </div>
          <div class="faint">Role: {identity.value?.role}</div>
        </div>
        <Button variant="ghost" icon="signOut" label="Sign out" onClick={signOut} />
      </div>
      <div class="row">
        <a
          class="grow faint truncate"
          href="console/licenses.txt"
          target="_blank"
          title="Licences of the console's libraries"
        >
          v{server.value?.version}
        </a>
        <Segmented
          label="Theme"
          value={themeChoice.value}
          options={THEMES}
          onChange={chooseTheme}
        />
      </div>
    </div>
  );
}

/** On a phone it lies along the top, with the account behind a button. */
export function Sidebar(): JSX.Element {
  const [accountOpen, setAccountOpen] = useState(false);
  return (
    <header class="sidebar">
      <a class="brand" href={href.overview()}>
        <Logo size={22} />
        Kaon
      </a>
      <NamespacePicker />
      <GoTo />
      <span class="account-toggle">
        <Button
          variant="ghost"
          icon="person"
          label="Account"
          pressed={accountOpen}
          onClick={() => setAccountOpen(!accountOpen)}
        />
      </span>
      <Sections />
      <Account open={accountOpen} />
    </header>
  );
}
