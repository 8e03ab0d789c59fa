// Long lists draw only the rows that are in sight.

import { useLayoutEffect, useState } from "preact/hooks";

const SPARE_ROWS = 10;

export interface RowWindow {
  /** Draw the rows from first up to, but not including, end. */
  first: number;
  end: number;
  /** The pixels that stand in for the rows above and below. */
  before: number;
  after: number;
}

/** For rows of one height in a scrolling element, which must be there from the first render. */
export function useRowWindow(
  scroller: { current: HTMLElement | null },
  count: number,
  rowHeight: number,
): RowWindow {
  const [top, setTop] = useState(0);
  const [fitting, setFitting] = useState(0);

  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element) return undefined;
    const measure = (): void => {
      setTop(Math.floor(element.scrollTop / rowHeight));
      setFitting(Math.ceil(element.clientHeight / rowHeight));
    };
    const observer = new ResizeObserver(measure);
    observer.observe(element);
    element.addEventListener("scroll", measure, { passive: true });
    measure();
    return () => {
      observer.disconnect();
      element.removeEventListener("scroll", measure);
    };
  }, [scroller, rowHeight]);

  const first = Math.max(0, Math.min(top, count - fitting) - SPARE_ROWS);
  const end = Math.min(count, first + fitting + 2 * SPARE_ROWS);
  return { first, end, before: first * rowHeight, after: (count - end) * rowHeight };
}
