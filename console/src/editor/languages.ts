import { StreamLanguage } from "@codemirror/language";
import type { Extension } from "@codemirror/state";

async function script(options: { typescript?: boolean; jsx?: boolean }): Promise<Extension> {
  return (await import("@codemirror/lang-javascript")).javascript(options);
}

/** Fetches the grammar for a file's name. A file that is not known stays plain. */
export async function languageOf(file: string): Promise<Extension> {
  switch (file.slice(file.lastIndexOf(".") + 1)) {
    case "py":
      return (await import("@codemirror/lang-python")).python();
    case "js":
    case "mjs":
    case "cjs":
      return script({});
    case "ts":
    case "mts":
    case "cts":
      return script({ typescript: true });
    case "tsx":
      return script({ typescript: true, jsx: true });
    case "rb":
    case "ru":
      return StreamLanguage.define((await import("@codemirror/legacy-modes/mode/ruby")).ruby);
    case "sh":
      return StreamLanguage.define((await import("@codemirror/legacy-modes/mode/shell")).shell);
    case "go":
      return StreamLanguage.define((await import("@codemirror/legacy-modes/mode/go")).go);
    case "c":
      return StreamLanguage.define((await import("@codemirror/legacy-modes/mode/clike")).c);
    case "java":
      return StreamLanguage.define((await import("@codemirror/legacy-modes/mode/clike")).java);
    default:
      return [];
  }
}
