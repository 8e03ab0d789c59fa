import type { ComponentChildren, JSX } from "preact";

import { Icon } from "./icon";
import "./fold.css";

/** What most readers need not see, behind a line that opens it. */
export function Fold(props: { title: string; children: ComponentChildren }): JSX.Element {
  return (
    <details class="fold">
      <summary>
        <Icon name="chevronRight" />
        {props.title}
      </summary>
      {props.children}
    </details>
  );
}
