import { render } from "preact";

import { openProgram } from "./editing";
import { isLink, readLink } from "./link";
import { getErrorMessage, showNotice } from "./notice";
import { EXAMPLES, createProgram } from "./program";
import { toggleAnimation } from "./running";
import { loadLastProgram } from "./storage";
import { App } from "./views/app";

const FIRST_EXAMPLE = "hello";

async function openLink(): Promise<boolean> {
  if (!isLink(location.hash)) return false;
  try {
    openProgram(await readLink(location.hash));
    return true;
  } catch (error) {
    showNotice(`Cannot open the link: ${getErrorMessage(error)}`);
    return false;
  }
}

if (!(await openLink())) {
  const lastProgram = loadLastProgram();
  openProgram(
    lastProgram ?? EXAMPLES.find(({ name }) => name === FIRST_EXAMPLE) ?? createProgram({}),
  );
  if (!lastProgram && !matchMedia("(prefers-reduced-motion: reduce)").matches) toggleAnimation();
}
addEventListener("hashchange", () => void openLink());

const root = document.getElementById("app") ?? document.body;
root.replaceChildren();
render(<App />, root);
