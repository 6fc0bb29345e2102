// Registers browser tests. Each test file starts one browser.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import { startBrowser } from "./browser.mjs";

let browser;
before(async () => (browser = await startBrowser()));
after(() => browser?.stop());

/**
 * Runs `body` with a tab in a new profile, which `options` configure. Also asserts that the page
 * threw no exception and sent no request to another origin.
 */
export function testInBrowser(name, body, options = {}) {
  test(name, async () => {
    const tab = await browser.openProfile(options);
    try {
      await body(tab);
      assert.deepEqual(tab.errors, []);
      const isLocal = (url) => url.startsWith(browser.url) || url.startsWith("blob:");
      assert.deepEqual(
        tab.requests.filter((url) => !isLocal(url)),
        [],
      );
    } finally {
      await tab.context.close();
    }
  });
}
