// Real VS Code on loopback: code-server with the packaged extension, shown in headless Chromium.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

import { chromium } from "playwright-core";
import which from "which";

import flags from "../../chromium-flags.json" with { type: "json" };
import { TIMEOUT_MS, waitUntil } from "../../typing-model.mjs";

const SETTINGS = {
  "chat.disableAIFeatures": true,
  "editor.minimap.enabled": false,
  "extensions.autoCheckUpdates": false,
  "files.autoSave": "off",
  "git.enabled": false,
  "security.workspace.trust.enabled": false,
  "telemetry.telemetryLevel": "off",
  "terminal.integrated.gpuAcceleration": "off",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.startupEditor": "none",
  "workbench.tips.enabled": false,
};

export { waitUntil };

export async function startWorkbench(
  vsix,
  files,
  settings = {},
  pageOptions = {},
  keybindings = [],
) {
  const home = mkdtempSync(join(tmpdir(), "funge-vscode-"));
  const directory = join(home, "programs");
  for (const [name, text] of Object.entries(files)) writeFile(join(directory, name), text);
  writeFile(join(home, "data/User/settings.json"), JSON.stringify({ ...SETTINGS, ...settings }));
  // Once connected, a remote window ignores machine-scoped settings in the user's file.
  const machineSettings = { "funge.path": settings["funge.path"] };
  writeFile(join(home, "data/Machine/settings.json"), JSON.stringify(machineSettings));
  writeFile(join(home, "data/User/keybindings.json"), JSON.stringify(keybindings));

  const env = {
    ...process.env,
    EXTENSIONS_GALLERY: "{}",
    XDG_CONFIG_HOME: home,
    XDG_DATA_HOME: home,
  };
  const directoryFlags = [
    "--user-data-dir",
    join(home, "data"),
    "--extensions-dir",
    join(home, "extensions"),
  ];
  execFileSync("code-server", [...directoryFlags, "--install-extension", vsix], { env });
  const offlineFlags = ["--disable-telemetry", "--disable-update-check", "--disable-proxy"];
  const server = spawn(
    "code-server",
    [...directoryFlags, ...offlineFlags, "--bind-addr", "127.0.0.1:0", "--auth", "none"],
    {
      env,
      detached: true,
      stdio: ["ignore", "pipe", "ignore"],
    },
  );
  const exited = once(server, "exit");
  let browser;
  async function stop() {
    await browser?.close();
    process.kill(-server.pid);
    await exited;
    rmSync(home, { recursive: true, force: true, maxRetries: 10 });
  }

  try {
    let log = "";
    server.stdout.on("data", (data) => (log += data));
    const address = await waitUntil(() => /http:\/\/127\.0\.0\.1:\d+/.exec(log)[0]);
    browser = await chromium.launch({ executablePath: which.sync("chromium"), args: flags });
    const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, ...pageOptions });
    page.setDefaultTimeout(TIMEOUT_MS);
    await page.goto(`${address}/?folder=${encodeURIComponent(directory)}`);
    await page.locator(".explorer-item").first().waitFor();
    return { page, directory, stop, ...createActions(page) };
  } catch (error) {
    await stop();
    throw error;
  }
}

function writeFile(path, text) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

function createActions(page) {
  const editor = page.locator(".editor-instance .monaco-editor").first();

  /** Types into the quick input, and accepts the entry with this label. */
  async function pickEntry(text, label) {
    const input = page.locator(".quick-input-box input");
    await waitUntil(async () => {
      await page.keyboard.press("F1");
      await input.fill(text, { timeout: 5000 });
      await page
        .locator(".quick-input-list .monaco-list-row", { hasText: label })
        .first()
        .click({ timeout: 20_000 });
    });
  }

  return {
    editor,
    waitForElement: (selector, hasText) => page.locator(selector, { hasText }).first().waitFor(),
    runCommand: (title) => pickEntry(`>${title}`, title),
    async goToPosition(line, column) {
      await pickEntry(`:${line}:${column}`, `line ${line}`);
      await page.getByText(`Ln ${line}, Col ${column}`).waitFor();
    },
    async chooseLanguage(name) {
      await pickEntry(">Change Language Mode", "Change Language Mode");
      await page.getByPlaceholder("Select Language Mode").fill(name);
      await page.locator(".quick-input-list .monaco-list-row.focused", { hasText: name }).waitFor();
      await page.keyboard.press("Enter");
    },
    async openFile(name) {
      await pickEntry(name, name);
      await page
        .locator(
          `.editor-instance .monaco-editor[data-uri$="/${encodeURIComponent(name)}"].focused`,
        )
        .waitFor();
    },
    /** The text of the lines on screen, from the top. */
    readLines: () =>
      editor
        .locator(".view-line")
        .evaluateAll((lines) =>
          lines
            .sort((a, b) => a.offsetTop - b.offsetTop)
            .map((line) => line.textContent.replaceAll("\u00a0", " ")),
        ),
    /** The characters on screen that have this colour, without blanks. */
    readTextInColour: (colour) =>
      editor.locator(".view-line").evaluateAll(
        (lines, expected) =>
          lines
            .sort((a, b) => a.offsetTop - b.offsetTop)
            .flatMap((line) => [...line.querySelectorAll("span span")])
            .filter((span) => getComputedStyle(span).color === expected)
            .map((span) => span.textContent.replace(/\s/g, ""))
            .join(""),
        colour,
      ),
    /** What is drawn over cells, each as its character and the column at which it appears. */
    readOverlays: () =>
      editor.locator(".view-line span[class*='ced-']").evaluateAll((spans) =>
        spans.flatMap((span) => {
          const { content, marginLeft, width } = getComputedStyle(span, "::before");
          if (content === "none") return [];
          const left =
            span.getBoundingClientRect().left -
            span.closest(".view-line").getBoundingClientRect().left;
          return [
            `${JSON.parse(content)} ${Math.round((left + parseFloat(marginLeft)) / parseFloat(width))}`,
          ];
        }),
      ),
  };
}
