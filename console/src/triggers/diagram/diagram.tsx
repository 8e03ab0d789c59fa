// What triggers what. It is nested lists of links, which is all that a screen reader or a phone
// gets; a wide window places their items, and draws the wires behind them.

import type { JSX } from "preact";
import { useState } from "preact/hooks";

import type { Trigger } from "../../api/objects";
import type { LetterCounter } from "../../dead-letters/counts";
import { classes, Text } from "../../ui";
import type { Link } from "../links";
import { place, SourceBox, TargetBox, TriggerBox } from "./boxes";
import { useDeadEnds } from "./dead-ends";
import { layOut, type PlacedLink, type PlacedOutlet } from "./layout";
import { columnsOf, WIDTH, wiresOf, type Column, type Wire } from "./wires";
import "./diagram.css";

interface Props {
  /** In the order in which to draw them. */
  links: readonly Link[];
  countLetters: LetterCounter;
  showsNamespaces?: boolean;
  current?: Trigger;
}

function Wires(props: { wires: Wire[]; height: number; lit: string | undefined }): JSX.Element {
  const { wires, height, lit } = props;
  // Wires share stretches, so the lit ones come last, on top.
  const ordered = wires.toSorted((a, b) => Number(a.owner === lit) - Number(b.owner === lit));
  return (
    <svg
      class="flow-wires"
      viewBox={`0 0 ${WIDTH} ${height}`}
      preserveAspectRatio="none"
      aria-hidden="true"
    >
      {ordered.map(({ path, kind, owner }) => (
        <path d={path} data-kind={kind} class={classes(owner === lit && "flow-lit")} />
      ))}
    </svg>
  );
}

function OutletLabel({ outlet, column }: { outlet: PlacedOutlet; column: Column }): JSX.Element {
  return (
    <li class="flow-outlet" data-kind={outlet.kind} style={place(column, outlet.y)}>
      <span>
        {outlet.kind}
        <span class="flow-outlet-topic">
          {" "}
          go to <Text>{outlet.topic.title}</Text>
        </span>
      </span>
    </li>
  );
}

export function Diagram({ links, countLetters, showsNamespaces, current }: Props): JSX.Element {
  const [lit, setLit] = useState<string | undefined>(undefined);
  const layout = layOut(links);
  const columns = columnsOf(layout);
  const noteOn = useDeadEnds(layout.bands);

  function branch(placed: PlacedLink): JSX.Element {
    const { namespace, name, uid } = placed.link.trigger.metadata;
    const light = (): void => setLit(uid);
    const dim = (): void => setLit(undefined);
    return (
      <li key={uid} onPointerEnter={light} onPointerLeave={dim} onFocusIn={light} onFocusOut={dim}>
        <TriggerBox
          placed={placed}
          column={columns.trigger}
          dead={countLetters({ namespace, trigger: name })}
          isCurrent={uid === current?.metadata.uid}
        />
        <ul aria-label={`What ${name} leads to`}>
          {placed.targets.map((box) => (
            <li>
              <TargetBox placed={placed} box={box} column={columns.target} />
            </li>
          ))}
          {placed.outlets.map((outlet) => (
            <OutletLabel key={outlet.kind} outlet={outlet} column={columns.outlet} />
          ))}
        </ul>
      </li>
    );
  }

  return (
    <div class="flow" role="group" aria-label="Diagram">
      <div class="flow-headings" aria-hidden="true">
        <span style={place(columns.source, 0)}>Source</span>
        <span style={place(columns.trigger, 0)}>Trigger</span>
        <span style={place(columns.target, 0)}>Function</span>
      </div>
      <div class="flow-canvas" style={{ "--height": `${layout.height}px` }}>
        <Wires wires={wiresOf(layout, columns)} height={layout.height} lit={lit} />
        <ul>
          {layout.bands.map((band) => (
            <li key={band.source.id}>
              <SourceBox
                band={band}
                column={columns.source}
                showsNamespace={showsNamespaces}
                note={noteOn(band)}
              />
              {band.links.length > 0 && <ul>{band.links.map(branch)}</ul>}
            </li>
          ))}
        </ul>
      </div>
    </div>
  );
}
