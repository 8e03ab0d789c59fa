import type { ComponentChildren, JSX } from "preact";

import { classes } from "./classes";
import { Text } from "./text";
import "./table.css";

export interface Column<T> {
  title: string;
  cell: (row: T) => ComponentChildren;
  /** Right-aligned, in tabular figures. */
  number?: boolean;
  /** Left out on a phone. */
  wideOnly?: boolean;
  /** Buttons at the end of the row. The title is only read out. */
  actions?: boolean;
  width?: string;
}

interface Props<T> {
  label: string;
  columns: Column<T>[];
  rows: readonly T[];
  rowKey: (row: T) => string | number;
}

function classOf<T>(column: Column<T>): string {
  return classes(
    column.number && "number",
    column.wideOnly && "wide-only",
    column.actions && "table-actions",
  );
}

/** For up to a few hundred rows, in a flush Card. */
export function Table<T>({ label, columns, rows, rowKey }: Props<T>): JSX.Element {
  return (
    <div class="table-frame">
      <table class="table" aria-label={label}>
        <thead>
          <tr>
            {columns.map((column) => (
              <th
                key={column.title}
                scope="col"
                class={classOf(column)}
                style={{ width: column.width }}
              >
                <span class={classes(column.actions && "visually-hidden")}>{column.title}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={rowKey(row)}>
              {columns.map((column) => (
                <td key={column.title} class={classOf(column)}>
                  {column.cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** A row's name, with a quiet line under it. */
export function RowName({ name, note }: { name: string; note: string }): JSX.Element {
  return (
    <div class="table-name">
      <strong>
        <Text>{name}</Text>
      </strong>
      <span class="faint">
        <Text>{note}</Text>
      </span>
    </div>
  );
}
