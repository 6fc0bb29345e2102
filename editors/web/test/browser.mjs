// The built playground, served on loopback and opened in a headless browser.
// The environment variable TEST_BROWSER selects `chromium` (the default) or `firefox`.
import { chromium, firefox } from "playwright-core";
import { preview } from "vite";
import which from "which";

import flags from "../../chromium-flags.json" with { type: "json" };

const TIMEOUT_MS = Number(process.env.TEST_TIMEOUT_MS ?? 120_000);
/** The grid's geometry at the default zoom level, in CSS pixels. */
const GRID = { left: 38, top: 22, cellWidth: 11, cellHeight: 20 };

export const BROWSER_NAME = process.env.TEST_BROWSER ?? "chromium";

const LAUNCHERS = {
  chromium: () => chromium.launch({ executablePath: which.sync("chromium"), args: flags }),
  // This channel drives an unpatched Firefox through WebDriver BiDi. package.json pins
  // playwright-core, because 1.65 needs a BiDi command that Firefox 153 ESR lacks.
  firefox: () =>
    firefox.launch({
      channel: "moz-firefox",
      executablePath: which.sync("firefox-esr", { nothrow: true }) ?? which.sync("firefox"),
      firefoxUserPrefs: {
        // No background networking. The test server's address needs no DNS.
        "network.dns.disabled": true,
        "network.trr.mode": 5,
        "network.captive-portal-service.enabled": false,
        "dom.push.connection.enabled": false,
        // BiDi cannot emulate `colorScheme`, so every Firefox test uses the dark one.
        "layout.css.prefers-color-scheme.content-override": 0,
        // Equivalent to Chromium's clipboard permissions.
        "dom.events.testing.asyncClipboard": true,
      },
    }),
};

/** Each returns the name and the bytes of the file that `startDownload` makes the page download. */
const DOWNLOAD_READERS = {
  async chromium(page, startDownload) {
    const [download] = await Promise.all([page.waitForEvent("download"), startDownload()]);
    const bytes = Buffer.concat(await (await download.createReadStream()).toArray());
    return { name: download.suggestedFilename(), bytes };
  },
  // Playwright drops Firefox's download events for blob URLs, so this reads the clicked link.
  async firefox(page, startDownload) {
    await page.evaluate(() => {
      const { prototype } = HTMLAnchorElement;
      window.download = undefined;
      let blob;
      URL.createObjectURL = (object) => ((blob = object), "blob:");
      prototype.click = async function () {
        window.download = { name: this.download, base64: (await blob.bytes()).toBase64() };
      };
    });
    await startDownload();
    const { name, base64 } = await (await page.waitForFunction(() => window.download)).jsonValue();
    return { name, bytes: Buffer.from(base64, "base64") };
  },
};

export async function startBrowser() {
  const launch = LAUNCHERS[BROWSER_NAME];
  if (!launch) throw new Error(`TEST_BROWSER is ${BROWSER_NAME}; expected chromium or firefox`);
  const browser = await launch();
  // From a subdirectory, as GitHub Pages serves it.
  const server = await preview({ base: "/funge/", preview: { port: 0 }, logLevel: "warn" });
  const [url] = server.resolvedUrls.local;
  return {
    url,
    async stop() {
      await browser.close();
      await server.close();
    },
    /** Opens the page in a new, empty browser profile. */
    async openProfile(options = {}) {
      const permissions = BROWSER_NAME === "chromium" ? ["clipboard-read", "clipboard-write"] : [];
      const viewport = { width: 1360, height: 860 };
      const context = await browser.newContext({ viewport, permissions, ...options });
      context.setDefaultTimeout(TIMEOUT_MS);
      return openTab(context, url);
    },
  };
}

/** The centre of cell (`x`, `y`), in pixels from the corner of the unscrolled canvas. */
export function getCellPosition(x, y) {
  return { x: GRID.left + GRID.cellWidth * (x + 0.5), y: GRID.top + GRID.cellHeight * (y + 0.5) };
}

export async function openTab(context, url) {
  const page = await context.newPage();
  const [requests, errors] = [[], []];
  context.on("request", (request) => requests.push(request.url()));
  page.on("pageerror", (error) => errors.push(error.message));
  await page.goto(url);
  await page.locator("canvas").waitFor();

  const getPanel = (name) => page.getByRole("region", { name, exact: true });
  const clickButton = (name) => page.getByRole("button", { name, exact: true }).click();
  const pressKeys = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  const saveFile = () => DOWNLOAD_READERS[BROWSER_NAME](page, () => pressKeys("Control+s"));
  return {
    page,
    context,
    requests,
    errors,
    url,
    getPanel,
    clickButton,
    pressKeys,
    waitForText: (locator, text) => locator.filter({ hasText: text }).first().waitFor(),
    status: page.locator(".status"),
    notice: page.getByRole("alert"),
    async openFile(name, text) {
      const file = { name, mimeType: "text/plain", buffer: Buffer.from(text) };
      await page.locator("#file").setInputFiles(file);
      await page.waitForFunction(
        (stem) => document.querySelector(".name").value === stem,
        name.replace(/\.\w+$/, ""),
      );
      await page.locator("[aria-busy=false]").waitFor();
    },
    async moveCursor(x, y) {
      await page.locator("#keys").focus();
      await pressKeys(
        "Control+Home",
        ...Array(x).fill("ArrowRight"),
        ...Array(y).fill("ArrowDown"),
      );
    },
    saveFile,
    getSavedText: async () => (await saveFile()).bytes.toString(),
    async reload() {
      await page.reload();
      await page.locator("canvas").waitFor();
    },
    /** Inserts `text` without key events, as an on-screen keyboard does. */
    insertText: (text) =>
      page.evaluate((text) => document.execCommand("insertText", false, text), text),
    writeClipboard: (text) => page.evaluate((text) => navigator.clipboard.writeText(text), text),
    /** Waits until a pixel of cell (`x`, `y`) has the style sheet's colour `name`. */
    async waitForColour(x, y, name) {
      const hasColour = ([rectangle, name]) => {
        const hex = getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
        const probe = new OffscreenCanvas(1, 1).getContext("2d");
        probe.fillStyle = hex;
        probe.fillRect(0, 0, 1, 1);
        const expected = probe.getImageData(0, 0, 1, 1).data;
        const context = document.querySelector("canvas").getContext("2d");
        const area = rectangle.map((it) => it * devicePixelRatio);
        const { data } = context.getImageData(...area);
        const isMatch = (offset) =>
          [0, 1, 2].every((i) => Math.abs(data[offset + i] - expected[i]) < 6);
        return data.some((_, offset) => offset % 4 === 0 && isMatch(offset));
      };
      const { left, top, cellWidth, cellHeight } = GRID;
      const rectangle = [left + cellWidth * x, top + cellHeight * y, cellWidth, cellHeight];
      await page.waitForFunction(hasColour, [rectangle, name]);
    },
  };
}
