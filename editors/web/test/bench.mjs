// npm run bench -- [FILE]...
// For each program: the time from a key to its new colours, and the speed of a run.
import { readFileSync } from "node:fs";
import { basename } from "node:path";

import { startBrowser } from "./browser.mjs";

const KEY_COUNT = 30;
const RUN_MS = 5000;
const COUNTER_PROGRAM = '"d"::**89**>05g1+05p1-:  v\n           ^             _@\n';
const EXAMPLES = ["life.bf", "isqrt.bf", "rot13.b98"].map((name) => `../../examples/${name}`);

const files = process.argv.length > 2 ? process.argv.slice(2) : EXAMPLES;
const programs = files.map((file) => [basename(file), readFileSync(file)]);
if (files === EXAMPLES) programs.push(["counter.bf", COUNTER_PROGRAM]);

const browser = await startBrowser();
try {
  const tab = await browser.openProfile({ reducedMotion: "reduce" });
  console.log("| Program | Key to colours, median ms | Max, ms | Million steps per second |");
  console.log("|---|--:|--:|--:|");
  for (const [name, text] of programs) {
    await tab.openFile(name, text);
    const speed = await tab.page.evaluate(measureRunSpeed, RUN_MS);
    // Below the first row, in a column that the program is unlikely to use.
    await tab.moveCursor(79, 24);
    const durations = [];
    for (let keyIndex = 0; keyIndex < KEY_COUNT; keyIndex++)
      durations.push(await tab.page.evaluate(measureKeyLatency, keyIndex));
    durations.sort((a, b) => a - b);
    const measurements = [durations[KEY_COUNT / 2], durations.at(-1), speed].map(
      (it) => it?.toFixed(1) ?? "",
    );
    console.log(`| ${[name, ...measurements].join(" | ")} |`);
  }
} finally {
  await browser.stop();
}

/** Types a character, or deletes it if `keyIndex` is odd. Returns the ms until the repaint. */
async function measureKeyLatency(keyIndex) {
  // Ten keys per second.
  await new Promise((resolve) => setTimeout(resolve, 100));
  const [field, canvas] = ["#keys", "canvas"].map((it) => document.querySelector(it));
  const completion = Promise.withResolvers();
  const observer = new MutationObserver(
    () => canvas.dataset.coloured === "true" && completion.resolve(),
  );
  observer.observe(canvas, { attributes: true });
  const startTime = performance.now();
  const inputType = keyIndex % 2 ? "deleteContentBackward" : "insertText";
  field.dispatchEvent(new InputEvent("input", { inputType, data: "z" }));
  await completion.promise;
  observer.disconnect();
  return performance.now() - startTime;
}

/** Million steps per second from the click on Run; `undefined` for runs of up to 1e7 steps. */
async function measureRunSpeed(durationMs) {
  const startTime = performance.now();
  let [stepCount, elapsedMs] = [0, 0];
  const completion = Promise.withResolvers();
  const observer = new MutationObserver(() => {
    const status = document.querySelector(".status");
    const currentStepCount = Number(
      status?.querySelector(".steps").textContent.replace(/\D/g, "") ?? 0,
    );
    if (currentStepCount > stepCount)
      [stepCount, elapsedMs] = [currentStepCount, performance.now() - startTime];
    if ((status && !status.matches(".running")) || elapsedMs > durationMs) completion.resolve();
  });
  observer.observe(document.body, { subtree: true, childList: true, characterData: true });
  document.querySelector("button.primary").click();
  await completion.promise;
  observer.disconnect();
  document.querySelector("[aria-label=Stop]").click();
  return stepCount > 1e7 ? stepCount / elapsedMs / 1000 : undefined;
}
