// Reaching any page, function or trigger by typing part of its name.

import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";

import { functions, triggers } from "../api/store";
import { Icon, useModal, type IconName } from "../ui";
import { href, navigate } from "./router";
import { SECTIONS } from "./sections";
import "./go-to.css";

const MOST_SHOWN = 9;
const SHORTCUT = /Mac|iP/.test(navigator.userAgent) ? "⌘K" : "Ctrl K";

interface Place {
  name: string;
  note: string;
  icon: IconName;
  href: () => string;
}

function allPlaces(): Place[] {
  return [
    ...SECTIONS.map(({ label, icon, href }) => ({ name: label, note: "", icon, href })),
    { name: "New function", note: "", icon: "plus", href: href.newFunction },
    ...functions.all.value.map(({ metadata: { namespace, name } }): Place => ({
      name,
      note: `Function in ${namespace}`,
      icon: "function",
      href: () => href.function(namespace, name),
    })),
    ...triggers.all.value.map(({ metadata: { namespace, name } }): Place => ({
      name,
      note: `Trigger in ${namespace}`,
      icon: "bolt",
      href: () => href.trigger(namespace, name),
    })),
  ];
}

/** The whole name first, then names that start so, then any that has every word. */
function search(places: Place[], typed: string): Place[] {
  const words = typed
    .toLowerCase()
    .trim()
    .split(/[\s/]+/);
  const rank = ({ name }: Place): number => {
    if (words.includes(name.toLowerCase())) return 0;
    return words.some((word) => name.toLowerCase().startsWith(word)) ? 1 : 2;
  };
  return places
    .filter(({ name, note }) =>
      words.every((word) => `${name} ${note}`.toLowerCase().includes(word)),
    )
    .sort((a, b) => rank(a) - rank(b))
    .slice(0, MOST_SHOWN);
}

function Finder({ onClose }: { onClose: () => void }): JSX.Element {
  const dialog = useModal();
  const [typed, setTyped] = useState("");
  const [steps, setSteps] = useState(0);
  const found = search(allPlaces(), typed);
  const chosen = ((steps % found.length) + found.length) % found.length;

  function go(place: Place | undefined): void {
    if (!place) return;
    onClose();
    navigate(place.href());
  }

  function press(event: KeyboardEvent): void {
    if (event.key === "ArrowDown") setSteps(steps + 1);
    else if (event.key === "ArrowUp") setSteps(steps - 1);
    else if (event.key === "Enter") go(found[chosen]);
    else return;
    event.preventDefault();
  }

  function type(text: string): void {
    setTyped(text);
    setSteps(0);
  }

  return (
    <dialog
      ref={dialog}
      class="dialog go-to"
      aria-label="Go to"
      onCancel={onClose}
      onClick={(event) => event.target === dialog.current && onClose()}
    >
      <input
        role="combobox"
        aria-label="Name"
        aria-expanded
        aria-controls="go-to-places"
        aria-activedescendant={`go-to-${chosen}`}
        placeholder="Go to a function, a trigger or a page"
        spellcheck={false}
        autocapitalize="off"
        value={typed}
        onInput={(event) => type(event.currentTarget.value)}
        onKeyDown={press}
      />
      <ul id="go-to-places" role="listbox" aria-label="Places">
        {found.map((place, index) => (
          <li
            key={index}
            id={`go-to-${index}`}
            role="option"
            aria-selected={index === chosen}
            onClick={() => go(place)}
          >
            <Icon name={place.icon} />
            <span class="grow truncate">{place.name}</span>
            <span class="faint truncate">{place.note}</span>
          </li>
        ))}
      </ul>
      {found.length === 0 && (
        <p class="muted" role="status">
          Nothing has that name.
        </p>
      )}
    </dialog>
  );
}

/** The path goes into shadow roots, such as the editor's. */
function isTyping(event: KeyboardEvent): boolean {
  const [target] = event.composedPath();
  return (
    target instanceof HTMLElement &&
    (target.isContentEditable || target.matches("input, textarea, select"))
  );
}

export function GoTo(): JSX.Element {
  const [open, setOpen] = useState(false);

  useEffect(() => {
    function press(event: KeyboardEvent): void {
      if (event.defaultPrevented || document.querySelector("dialog[open]")) return;
      const searchBox = document.querySelector<HTMLElement>(".search-box > input");
      if (event.key === "k" && (event.ctrlKey || event.metaKey)) setOpen(true);
      else if (event.key === "/" && searchBox && !isTyping(event)) searchBox.focus();
      else return;
      event.preventDefault();
    }
    addEventListener("keydown", press);
    return () => removeEventListener("keydown", press);
  }, []);

  return (
    <>
      <button type="button" class="go-to-button" aria-label="Go to" onClick={() => setOpen(true)}>
        <Icon name="search" />
        <span class="grow wide-only">Go to…</span>
        <kbd class="wide-only">{SHORTCUT}</kbd>
      </button>
      {open && <Finder onClose={() => setOpen(false)} />}
    </>
  );
}
