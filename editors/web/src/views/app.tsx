// The page's layout, and its global keyboard shortcuts.
import type { JSX } from "preact";
import { tinykeys } from "tinykeys";

import { SHORTCUTS } from "../commands";
import { Grid } from "../grid/grid";
import { createBindings } from "../grid/keys";
import { notice } from "../notice";
import { OutputPanel } from "./console";
import { CursorBar, RunBar } from "./controls";
import { Header, openFile } from "./header";
import { Help, Welcome } from "./help";
import { CellPanel, FindingsPanel } from "./analysis";
import { StatePanels } from "./state";

tinykeys(
  window,
  createBindings({
    ...SHORTCUTS,
    F1: () => document.getElementById("help")?.togglePopover(),
    F2: () => document.getElementById("refactor")?.togglePopover(),
    "$mod+.": () => document.querySelector<HTMLElement>(".fixes button")?.focus(),
  }),
);

addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  if (!event.dataTransfer?.files.length) return;
  event.preventDefault();
  openFile(event.dataTransfer.files[0]);
});

export function App(): JSX.Element {
  return (
    <>
      <Header />
      <main>
        <div class="workbench">
          <Welcome />
          <RunBar />
          <Grid />
          <CursorBar />
        </div>
        <StatePanels />
        <div class="bottom-panels">
          <OutputPanel />
          <CellPanel />
          <FindingsPanel />
        </div>
      </main>
      <Help />
      <p class="notice" role="alert">
        {notice}
      </p>
    </>
  );
}
