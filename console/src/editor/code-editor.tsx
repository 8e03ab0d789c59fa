import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";

import { Failed, Loading } from "../ui";
import type { Editor } from "./codemirror";
import "./code-editor.css";

const NOT_FETCHED = "The server is away, or has been upgraded since this page was opened.";

interface Props {
  file: string;
  text: string;
  onChange: (text: string) => void;
  /** For Ctrl-S, wherever on the page the focus is. */
  onSave: () => void;
  handle?: { current: Editor | undefined };
}

export function CodeEditor(props: Props): JSX.Element {
  const host = useRef<HTMLDivElement>(null);
  const latest = useRef(props);
  latest.current = props;
  const [editor, setEditor] = useState<Editor | "failed" | undefined>(undefined);

  useEffect(() => {
    const element = host.current;
    if (!element) return undefined;
    // In a shadow root its styles are adopted sheets, which the security policy allows.
    const root = element.shadowRoot ?? element.attachShadow({ mode: "open" });
    const made = import("./codemirror")
      .then(({ createEditor }) =>
        createEditor(root, props.file, latest.current.text, (text) =>
          latest.current.onChange(text),
        ),
      )
      .catch(() => "failed" as const);
    void made.then(setEditor);
    return () => void made.then((result) => result === "failed" || result.destroy());
  }, [props.file]);

  useLayoutEffect(() => {
    if (typeof editor !== "object") return;
    editor.setText(props.text);
    if (props.handle) props.handle.current = editor;
  }, [editor, props.text]);

  useEffect(() => {
    function press(event: KeyboardEvent): void {
      if (event.key.toLowerCase() !== "s" || !(event.ctrlKey || event.metaKey) || event.altKey)
        return;
      event.preventDefault();
      if (!document.querySelector("dialog[open]")) latest.current.onSave();
    }
    addEventListener("keydown", press);
    return () => removeEventListener("keydown", press);
  }, []);

  return (
    <div class="editor">
      {editor === undefined && <Loading label="Loading the editor" />}
      {editor === "failed" && (
        <Failed
          title="The editor could not be loaded"
          error={new Error(NOT_FETCHED)}
          retry={() => location.reload()}
        />
      )}
      <div ref={host} class="editor-host" />
      <span class="editor-hint faint wide-only">Esc, then Tab, leaves the editor</span>
    </div>
  );
}
