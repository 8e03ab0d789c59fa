// The boxes of the diagram.

import type { ComponentChildren, CSSProperties, JSX } from "preact";

import { functionState } from "../../api/function-state";
import { functions } from "../../api/store";
import { href } from "../../app/router";
import {
  Badge,
  classes,
  formatCount,
  formatPercent,
  Icon,
  plural,
  Status,
  Text,
  visible,
  type IconName,
} from "../../ui";
import type { Link } from "../links";
import { valueText, type Source } from "../sources";
import { progressOf, triggerState } from "../state";
import { targetText } from "../targets";
import type { Band, PlacedLink, PlacedTarget } from "./layout";
import { WIDTH, type Column } from "./wires";

const SOURCE_ICONS: Record<Source["kind"], IconName> = {
  route: "globe",
  schedule: "clock",
  topic: "logs",
  broker: "layers",
  other: "arrowRight",
};

/** The style sheet decides whether to use these: a phone gets a list. */
export function place({ left, right }: Column, y: number): CSSProperties {
  const percent = (x: number): string => `${(100 * x) / WIDTH}%`;
  return { "--left": percent(left), "--width": percent(right - left), "--middle": `${y}px` };
}

interface BoxProps {
  class: string;
  style: CSSProperties;
  icon: IconName;
  title: string;
  href?: string | undefined;
  badge?: ComponentChildren;
  /** The second line. */
  children?: ComponentChildren;
}

function Box({
  class: kind,
  style,
  icon,
  title,
  href: to,
  badge,
  children,
}: BoxProps): JSX.Element {
  const Element = to ? "a" : "div";
  return (
    <Element class={`flow-box ${kind}`} style={style} href={to}>
      <Icon name={icon} />
      <span class="grow">
        <span class="flow-title truncate" title={visible(title)}>
          <Text>{title}</Text>
        </span>
        {children && <span class="flow-detail truncate">{children}</span>}
      </span>
      {badge}
    </Element>
  );
}

function Lag({ count }: { count: number | undefined }): JSX.Element | null {
  if (!count) return null;
  return (
    <Badge tone="busy" title={`${plural(count, "event")} waiting`}>
      lag {formatCount(count)}
    </Badge>
  );
}

interface SourceProps {
  band: Band;
  column: Column;
  showsNamespace: boolean | undefined;
  note: string | undefined;
}

export function SourceBox({ band, column, showsNamespace, note }: SourceProps): JSX.Element {
  const { kind, title, detail } = band.source;
  const notes = [showsNamespace && band.namespace, detail, note].filter(Boolean).join(" · ");
  return (
    <Box
      class={classes("flow-source", band.isFed && "flow-fed")}
      style={place(column, band.y)}
      icon={SOURCE_ICONS[kind]}
      title={title}
    >
      <span title={visible(notes)}>
        <Text>{notes}</Text>
      </span>
    </Box>
  );
}

interface TriggerProps {
  placed: PlacedLink;
  column: Column;
  dead: number | undefined;
  isCurrent: boolean;
}

export function TriggerBox({ placed, column, dead, isCurrent }: TriggerProps): JSX.Element {
  const { metadata, status } = placed.link.trigger;
  const { label, tone } = triggerState(placed.link);
  return (
    <Box
      class={classes("flow-trigger", isCurrent && "flow-current")}
      style={place(column, placed.y)}
      icon="bolt"
      title={metadata.name}
      href={isCurrent ? undefined : href.trigger(metadata.namespace, metadata.name)}
      badge={<Lag count={status?.lag} />}
    >
      <Status tone={tone}>{label}</Status>
      {dead ? <span class="trigger-dead"> · {formatCount(dead)} dead</span> : null}
    </Box>
  );
}

function selection({ trigger }: Link): string {
  return valueText(trigger.spec.selector);
}

interface TargetProps {
  placed: PlacedLink;
  box: PlacedTarget;
  column: Column;
}

export function TargetBox({ placed, box, column }: TargetProps): JSX.Element {
  const { link, targetsLeftOut } = placed;
  const style = place(column, box.y);
  if (!box.target) {
    const title = targetsLeftOut ? `${formatCount(targetsLeftOut)} more` : "No function";
    return (
      <Box class="flow-target flow-absent" style={style} icon="function" title={title}>
        {selection(link) && <Text>{`with ${selection(link)}`}</Text>}
      </Box>
    );
  }

  const { namespace } = link.trigger.metadata;
  const { name, share } = box.target;
  const fn = functions.get(namespace, name);
  const { label, tone } = fn
    ? functionState(fn)
    : ({ label: "Not deployed", tone: "warn" } as const);
  const why = share === undefined ? selection(link) : formatPercent(share);
  const hasOwnLag = link.targets.length > 1 && share === undefined;
  return (
    <Box
      class={classes("flow-target", !fn && "flow-absent", box.isShared && "flow-shared")}
      style={style}
      icon="function"
      title={targetText(box.target)}
      href={fn && href.function(namespace, name)}
      badge={hasOwnLag && <Lag count={progressOf(link.trigger, name).lag} />}
    >
      <Status tone={tone}>{label}</Status>
      <Text>{why && ` · ${why}`}</Text>
    </Box>
  );
}
