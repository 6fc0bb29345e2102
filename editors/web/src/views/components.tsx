// Components that several views use.
import type { LucideIcon } from "lucide-preact";
import { Marked } from "marked";
import type { ComponentChildren, JSX } from "preact";

import type { Finding } from "../../pkg/funge";

interface ButtonProps {
  icon: LucideIcon;
  label: string;
  /** The keyboard shortcut, for the tooltip. */
  keys?: string;
  /** The label is shown as well as the icon, on wide screens. */
  showsLabel?: boolean;
  class?: string;
  disabled?: boolean;
  pressed?: boolean;
  popover?: string;
  onClick?: () => void;
}

export function Button({ icon: Icon, label, keys, showsLabel, ...rest }: ButtonProps): JSX.Element {
  return (
    <button
      type="button"
      class={rest.class}
      title={keys ? `${label} (${keys})` : label}
      aria-label={label}
      aria-pressed={rest.pressed}
      popoverTarget={rest.popover}
      disabled={rest.disabled}
      onClick={rest.onClick}
    >
      <Icon size={16} aria-hidden />
      {showsLabel && <span>{label}</span>}
    </button>
  );
}

interface PanelProps {
  title: string;
  class?: string;
  subtitle?: ComponentChildren;
  children: ComponentChildren;
}

export function Panel({ title, subtitle: note, children, ...rest }: PanelProps): JSX.Element {
  return (
    <section class={`panel ${rest.class ?? ""}`} aria-label={title}>
      <h2>
        {title} <small>{note}</small>
      </h2>
      {children}
    </section>
  );
}

export function formatCount(count: number): string {
  return count.toLocaleString("en");
}

// Descriptions quote the program, so nothing in them may become HTML, a link or an image.
const skipToken = (): undefined => undefined;
const markdown = new Marked({
  tokenizer: {
    html: skipToken,
    tag: skipToken,
    link: skipToken,
    reflink: skipToken,
    def: skipToken,
    autolink: skipToken,
    url: skipToken,
  },
});

export function Markdown({ source }: { source: string }): JSX.Element {
  return (
    <div
      class="markdown"
      dangerouslySetInnerHTML={{ __html: markdown.parse(source, { async: false }) }}
    />
  );
}

/** Plain text, in which a pair of backticks marks code. */
export function Message({ text }: { text: string }): JSX.Element {
  const segments = text.split(/`([^`]+|`)`/);
  return <>{segments.map((segment, index) => (index % 2 ? <code>{segment}</code> : segment))}</>;
}

export function FindingDetails({ finding }: { finding: Finding }): JSX.Element {
  return (
    <div class={`diagnostic ${finding.severity}`}>
      <strong>
        <Message text={finding.message} />
      </strong>
      {finding.details.map((text) => (
        <p>
          <Message text={text} />
        </p>
      ))}
    </div>
  );
}
