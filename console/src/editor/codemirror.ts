// CodeMirror, which is fetched only when an editor is opened.

import { closeBrackets, closeBracketsKeymap } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { bracketMatching, indentOnInput, indentUnit } from "@codemirror/language";
import { highlightSelectionMatches, searchKeymap } from "@codemirror/search";
import { EditorState, type Extension } from "@codemirror/state";
import {
  drawSelection,
  EditorView,
  highlightActiveLine,
  highlightActiveLineGutter,
  highlightSpecialChars,
  keymap,
  lineNumbers,
} from "@codemirror/view";

import { languageOf } from "./languages";
import { look } from "./look";

export interface Editor {
  /** Does not call onChange. */
  setText(text: string): void;
  goToLine(number: number): void;
  destroy(): void;
}

/** Left to do this itself, Chrome would add inline styles, which the security policy refuses. */
function typeOverSelection({ inputType, data }: InputEvent, view: EditorView): boolean {
  const { state } = view;
  const { from, to, empty } = state.selection.main;
  if (inputType !== "insertText" || !data || empty || view.composing) return false;

  const insert = () =>
    state.update(state.replaceSelection(data), { userEvent: "input.type", scrollIntoView: true });
  const handlers = state.facet(EditorView.inputHandler);
  if (!handlers.some((handler) => handler(view, from, to, data, insert))) view.dispatch(insert());
  return true;
}

const editing: Extension = [
  EditorView.domEventHandlers({ beforeinput: typeOverSelection }),
  lineNumbers(),
  highlightActiveLine(),
  highlightActiveLineGutter(),
  highlightSpecialChars({ addSpecialChars: /[\u202a-\u202e\u2066-\u2069]/ }),
  highlightSelectionMatches(),
  drawSelection(),
  history(),
  indentOnInput(),
  bracketMatching(),
  closeBrackets(),
  keymap.of([
    ...closeBracketsKeymap,
    ...defaultKeymap,
    ...searchKeymap,
    ...historyKeymap,
    indentWithTab,
  ]),
  // A stray carriage return in the file stays, and shows. Those that come by pasting do not.
  EditorState.lineSeparator.of("\n"),
  EditorView.clipboardInputFilter.of((text) => text.replace(/\r\n?/g, "\n")),
];

function indentOf(text: string): string {
  return /^(\t| {2,8})(?=\S)/m.exec(text)?.[1] ?? "    ";
}

export async function createEditor(
  root: ShadowRoot,
  file: string,
  text: string,
  onChange: (text: string) => void,
): Promise<Editor> {
  let known = text;
  const extensions = [
    editing,
    look,
    await languageOf(file),
    indentUnit.of(indentOf(text)),
    EditorView.contentAttributes.of({ "aria-label": "Code" }),
    EditorView.updateListener.of(({ docChanged, state }) => {
      const present = docChanged ? state.doc.toString() : known;
      if (present !== known) onChange((known = present));
    }),
  ];
  const view = new EditorView({ root, parent: root, doc: text, extensions });

  return {
    setText(wanted) {
      if (wanted === known) return;
      known = wanted;
      view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert: wanted } });
    },
    goToLine(number) {
      const line = view.state.doc.line(Math.min(Math.max(number, 1), view.state.doc.lines));
      view.dispatch({ selection: { anchor: line.from }, scrollIntoView: true });
      view.focus();
    },
    destroy: () => view.destroy(),
  };
}
