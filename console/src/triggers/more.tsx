import type { JSX } from "preact";

import { Button, formatCount } from "../ui";
import "./triggers.css";

interface Props {
  shown: number;
  total: number;
  onMore: () => void;
}

/** The foot of a card that shows only the start of a list. */
export function More({ shown, total, onMore }: Props): JSX.Element | null {
  if (shown >= total) return null;
  return (
    <div class="row trigger-more">
      <span class="faint">
        {formatCount(shown)} of {formatCount(total)}
      </span>
      <Button small icon="chevronDown" onClick={onMore}>
        Show more
      </Button>
    </div>
  );
}
