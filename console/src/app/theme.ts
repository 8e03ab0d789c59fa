import { computed, effect, signal } from "@preact/signals";

import { recall, remember } from "../ui/storage";

export type ThemeChoice = "system" | "light" | "dark";

const KEY = "kaon.theme";
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const systemIsDark = signal(prefersDark.matches);
prefersDark.addEventListener("change", () => (systemIsDark.value = prefersDark.matches));

const kept = recall(KEY);
export const themeChoice = signal<ThemeChoice>(
  kept === "light" || kept === "dark" ? kept : "system",
);

/** The theme in force. By the time a component renders for a change, the tokens have changed. */
export const theme = computed<"light" | "dark">(() => {
  if (themeChoice.value !== "system") return themeChoice.value;
  return systemIsDark.value ? "dark" : "light";
});

effect(() => {
  document.documentElement.dataset["theme"] = theme.value;
});

export function chooseTheme(choice: ThemeChoice): void {
  remember(KEY, choice === "system" ? undefined : choice);
  themeChoice.value = choice;
}
