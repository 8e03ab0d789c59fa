// The editor's styles. The page's sheet does not reach into its shadow root, but the tokens do.

import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { EditorView } from "@codemirror/view";
import { tags } from "@lezer/highlight";

const control = {
  border: "1px solid var(--border-strong)",
  borderRadius: "var(--radius)",
  background: "var(--surface)",
  color: "inherit",
  fontSize: "var(--text-sm)",
};

const frame = EditorView.theme({
  "&": { height: "100%", color: "var(--text)" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "var(--mono)", lineHeight: "1.6" },
  ".cm-content": { padding: "10px 0" },
  ".cm-cursor": { borderLeftColor: "var(--text)" },
  ".cm-gutters": { border: "none", background: "var(--surface)", color: "var(--text-faint)" },
  ".cm-lineNumbers .cm-gutterElement": { minWidth: "2ch", padding: "0 10px 0 16px" },
  ".cm-activeLine, .cm-activeLineGutter": { background: "none" },
  "&.cm-focused .cm-activeLine, &.cm-focused .cm-activeLineGutter": { background: "var(--hover)" },
  ".cm-selectionBackground, .cm-selectionMatch": { background: "var(--selected)" },
  "&.cm-focused > .cm-scroller > .cm-selectionLayer .cm-selectionBackground": {
    background: "color-mix(in srgb, var(--accent) 25%, transparent)",
  },
  "&.cm-focused .cm-matchingBracket": { background: "var(--selected)" },
  ".cm-searchMatch": { background: "var(--highlight)" },
  ".cm-specialChar": { color: "var(--bad)" },
  ".cm-panels": { borderColor: "var(--border)", background: "var(--sunken)", color: "inherit" },
  ".cm-panel.cm-search [name=close]": { color: "inherit" },
  ".cm-button, .cm-textfield": control,
});

const syntax = HighlightStyle.define([
  { tag: tags.keyword, color: "var(--accent)" },
  { tag: [tags.string, tags.regexp], color: "var(--good)" },
  { tag: [tags.number, tags.bool, tags.null, tags.atom], color: "var(--warn)" },
  {
    tag: [tags.typeName, tags.className, tags.function(tags.definition(tags.variableName))],
    color: "var(--series-4)",
  },
  { tag: [tags.comment, tags.meta], color: "var(--text-faint)" },
  { tag: tags.invalid, color: "var(--bad)" },
]);

export const look = [frame, syntaxHighlighting(syntax)];
