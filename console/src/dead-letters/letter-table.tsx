import type { JSX } from "preact";

import { href, route } from "../app/router";
import { parseTarget } from "../triggers/targets";
import { Ago, Button, formatBytes, Table, Text, type Column } from "../ui";
import { purgeOne, replayOne, type Letter } from "./letters";

interface Props {
  letters: Letter[];
  showsNamespaces: boolean;
  onChange: () => void;
}

function Failure({ letter }: { letter: Letter }): JSX.Element {
  const address = href.deadLetters({
    ...route.value.query,
    letter: `${letter.namespace}/${letter.id}`,
  });
  return (
    <>
      <a class="letter-error" href={address}>
        <Text>{letter.error || "No reason was given"}</Text>
      </a>
      <div class="faint letter-brief">
        {letter.function} · <Ago time={letter.time} />
      </div>
    </>
  );
}

export function LetterTable({ letters, showsNamespaces, onChange }: Props): JSX.Element {
  function when({ time }: Letter): JSX.Element {
    return (
      <span class="muted letter-word">
        <Ago time={time} />
      </span>
    );
  }

  function trigger({ namespace, trigger: name }: Letter): JSX.Element {
    if (!name) return <span class="faint letter-word">async call</span>;
    return (
      <a class="letter-name" href={href.trigger(namespace, name)}>
        {name}
      </a>
    );
  }

  function called({ namespace, function: target }: Letter): JSX.Element | null {
    if (!target) return null;
    return (
      <a class="letter-name" href={href.function(namespace, parseTarget(target).name)}>
        {showsNamespaces && <span class="faint">{namespace}/</span>}
        {target}
      </a>
    );
  }

  function actions(letter: Letter): JSX.Element {
    const look = { variant: "ghost", small: true, needs: "deploy" } as const;
    return (
      <>
        <Button
          {...look}
          icon="refresh"
          label={`Replay dead letter ${letter.id}`}
          onClick={() => replayOne(letter).finally(onChange)}
        >
          <span class="wide-only">Replay</span>
        </Button>
        <Button
          {...look}
          icon="trash"
          label={`Purge dead letter ${letter.id}`}
          onClick={() => purgeOne(letter).finally(onChange)}
        />
      </>
    );
  }

  const columns: Column<Letter>[] = [
    { title: "When", cell: when, wideOnly: true, width: "1%" },
    { title: "Error", cell: (letter) => <Failure letter={letter} /> },
    { title: "Trigger", cell: trigger, wideOnly: true },
    { title: "Function", cell: called, wideOnly: true },
    { title: "Attempts", cell: (letter) => letter.attempts, number: true, wideOnly: true },
    { title: "Size", cell: (letter) => formatBytes(letter.size), number: true, wideOnly: true },
    { title: "Actions", cell: actions, actions: true },
  ];
  return <Table label="Dead letters" columns={columns} rows={letters} rowKey={({ id }) => id} />;
}
