// The top bar: the name and dialect of the open program, and the commands that apply to all of it.
import { signal } from "@preact/signals";
import { CircleHelp, FolderOpen, Link, Moon, Sun, Trash2, WandSparkles } from "lucide-preact";
import type { JSX } from "preact";

import { colours, formatProgram } from "../checking";
import { SAVE } from "../commands";
import { autosave, dialect, openProgram, program, setDialect, updateProgram } from "../editing";
import { readFile } from "../files";
import { focusGrid } from "../grid/focus";
import icon from "../icon.svg";
import { createLink, removeLinkFragment } from "../link";
import { clearNotice, runCommand, showNotice } from "../notice";
import { DIALECTS, EXAMPLES, type Program, createProgram } from "../program";
import { deleteDraft, type Draft, listDrafts, readDraft } from "../storage";
import { theme, toggleTheme } from "../theme";
import { Button } from "./components";
import { RefactorMenu } from "./refactor";

const listedDrafts = signal<Draft[]>([]);
const shareUrl = signal("");

export function Header(): JSX.Element {
  const effectiveDialect = DIALECTS.find(({ name }) => name === colours.value?.dialect);
  const inference = colours.value?.inference;
  return (
    <header>
      <h1>
        <img src={icon} alt="" />
        <span>
          funge <small>playground</small>
        </span>
      </h1>
      <Button icon={FolderOpen} label="Open" showsLabel popover="open" />
      <OpenMenu />
      <input
        class="name"
        aria-label="Name"
        autoCorrect="off"
        spellcheck={false}
        value={program.value.name}
        onInput={({ currentTarget }) => updateProgram({ name: currentTarget.value })}
      />
      <select
        aria-label="Dialect"
        value={dialect.value}
        onChange={({ currentTarget }) => setDialect(currentTarget.value)}
      >
        {DIALECTS.map(({ name, label }) => (
          <option value={name}>{label}</option>
        ))}
      </select>
      {effectiveDialect && effectiveDialect.name !== dialect.value && (
        <span class="muted">
          {inference
            ? `Inferred ${effectiveDialect.label}: ${inference}`
            : `A directive selects ${effectiveDialect.label}`}
        </span>
      )}
      {autosave.hasFailed.value && (
        <strong role="status">Not stored: browser storage is full or disabled. Use Save.</strong>
      )}
      <span class="filler" />
      <RefactorMenu />
      <Button icon={WandSparkles} label="Format" showsLabel onClick={formatProgram} />
      <Button {...SAVE} showsLabel />
      <Button
        icon={Link}
        label="Share"
        showsLabel
        onClick={() => runCommand("Cannot make a link", shareLink)}
      />
      <div id="share" popover="auto" class="sheet">
        <h2>Share</h2>
        <p>The link carries the program, its dialect and its input. Nothing is sent to a server.</p>
        <input
          aria-label="Link"
          readOnly
          value={shareUrl.value}
          onFocus={(it) => it.currentTarget.select()}
        />
      </div>
      <Button
        icon={theme.value === "dark" ? Sun : Moon}
        label="Light or dark"
        onClick={toggleTheme}
      />
      <Button icon={CircleHelp} label="Help" keys="F1" popover="help" />
    </header>
  );
}

async function shareLink(): Promise<void> {
  shareUrl.value = await createLink(program.value);
  const popover = document.getElementById("share");
  popover?.showPopover();
  popover?.querySelector("input")?.focus();
  // If clipboard access is denied, the link is still displayed.
  await navigator.clipboard?.writeText(shareUrl.value).then(
    () => showNotice("The link is on the clipboard."),
    () => {},
  );
}

function selectProgram(next: Program): void {
  clearNotice();
  if (openProgram(next)) removeLinkFragment();
  document.getElementById("open")?.hidePopover();
  focusGrid();
}

export function openFile(file: File | undefined): void {
  if (file) runCommand(`Cannot open ${file.name}`, async () => selectProgram(await readFile(file)));
}

function refreshDraftList(): void {
  autosave.flush();
  listedDrafts.value = listDrafts();
}

function confirmDeleteDraft({ name, draft }: Draft): void {
  if (!draft || !confirm(`Delete the draft “${name}”?`)) return;
  if (draft === program.value.draft && !openProgram(createProgram({}))) return;
  deleteDraft(draft);
  refreshDraftList();
}

function OpenMenu(): JSX.Element {
  const getDialectLabel = (name: string): string | undefined =>
    DIALECTS.find((it) => it.name === name)?.label;
  const dateFormat = new Intl.DateTimeFormat(undefined, { dateStyle: "short", timeStyle: "short" });
  return (
    <nav id="open" popover="auto" class="sheet menu" onBeforeToggle={refreshDraftList}>
      <button onClick={() => selectProgram(createProgram({}))}>New program</button>
      <button onClick={() => document.getElementById("file")?.click()}>Open a file…</button>
      <input
        id="file"
        type="file"
        hidden
        onChange={({ currentTarget }) => {
          openFile(currentTarget.files?.[0]);
          currentTarget.value = "";
        }}
      />
      {listedDrafts.value.length > 0 && <h2>Your drafts</h2>}
      {listedDrafts.value.map((draft) => (
        <div class="draft">
          <button onClick={() => selectProgram(readDraft(draft.draft) ?? draft)}>
            {draft.name} <small>{dateFormat.format(draft.changed)}</small>
          </button>
          <Button
            icon={Trash2}
            label={`Delete ${draft.name}`}
            onClick={() => confirmDeleteDraft(draft)}
          />
        </div>
      ))}
      <h2>Examples</h2>
      {EXAMPLES.map((example) => (
        <button class="example" onClick={() => selectProgram(example)}>
          {example.name} <small>{getDialectLabel(example.dialect)}</small>
        </button>
      ))}
    </nav>
  );
}
