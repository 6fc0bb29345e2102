// Writes the open program to its draft, and reconciles it with writes from other tabs.
import { signal, type Signal } from "@preact/signals";

import { showNotice } from "./notice";
import type { Program } from "./program";
import { createDraftKey, readDraft, storeLastProgram, writeDraft } from "./storage";

const WRITE_DELAY_MS = 300;

export class Autosave {
  /** True while the latest changes exist only in this tab, because a write failed. */
  readonly hasFailed = signal(false);
  private isDirty = false;
  /** The `changed` field of the stored draft that this tab's program derives from. */
  private baseTimestamp: number | undefined;
  private timer: number | undefined;

  /** `applyExternalChange` receives the open draft after another tab has written it. */
  constructor(
    private readonly program: Signal<Program>,
    applyExternalChange: (program: Program) => void,
  ) {
    for (const type of ["pagehide", "blur", "visibilitychange"]) {
      addEventListener(type, () => this.flush());
    }
    addEventListener("beforeunload", (event) => {
      this.flush();
      if (this.isDirty) event.preventDefault();
    });
    addEventListener("storage", ({ key }) => {
      // With local changes pending, `flush` resolves the conflict.
      const draft = key === program.value.draft && !this.isDirty && readDraft(key);
      if (!draft) return;
      this.baseTimestamp = draft.changed;
      applyExternalChange(draft);
    });
  }

  /** Call after another program has been opened. */
  reset(): void {
    [this.isDirty, this.hasFailed.value] = [false, false];
    this.baseTimestamp = readDraft(this.program.value.draft)?.changed;
    storeLastProgram(this.program.value);
  }

  scheduleWrite(): void {
    this.isDirty = true;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.flush(), WRITE_DELAY_MS);
  }

  /** Writes pending changes. If another tab has written the draft meanwhile, forks it. */
  flush(): void {
    if (!this.isDirty) return;
    const storedDraft = readDraft(this.program.value.draft);
    const hasConflict = storedDraft !== undefined && storedDraft.changed !== this.baseTimestamp;
    const key = (!hasConflict && this.program.value.draft) || createDraftKey();
    const program = { ...this.program.value, draft: key };
    const changed = Date.now();
    this.isDirty = this.hasFailed.value = !writeDraft(key, { ...program, changed });
    if (this.isDirty) return;
    this.baseTimestamp = changed;
    if (key !== this.program.value.draft) this.program.value = program;
    storeLastProgram(program);
    if (hasConflict) {
      showNotice("Another tab also changed this program. This tab continues in a separate draft.");
    }
  }

  /** Whether the open program may be replaced. Asks if that would discard changes. */
  confirmClose(): boolean {
    this.flush();
    const question =
      `Browser storage is full or disabled, so the changes to “${this.program.value.name}” ` +
      "are not stored. Discard them? To keep them, cancel and use Save.";
    return !this.isDirty || confirm(question);
  }
}
