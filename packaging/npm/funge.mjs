#!/usr/bin/env node
// Starts the binary of the package that npm chose for this platform.

import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import { constants } from "node:os";

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(`funge: ${message}`);
  process.exit(2);
}

/** @returns {string} */
function findBinary() {
  const name = `funge-${process.platform}-${process.arch}`;
  const file = process.platform === "win32" ? "funge.exe" : "funge";
  try {
    return createRequire(import.meta.url).resolve(`${name}/${file}`);
  } catch {
    fail(`the optional package ${name} is not installed, or this platform is unsupported`);
  }
}

const child = spawn(findBinary(), process.argv.slice(2), { stdio: "inherit" });
// A terminal sends Ctrl-C to the child too, and it needs time to finish its output.
process.on("SIGINT", () => {});
process.on("SIGTERM", () => child.kill("SIGTERM"));
child.on("error", (error) => fail(error.message));
child.on("exit", (status, signal) => {
  process.exitCode = signal ? 128 + constants.signals[signal] : (status ?? 2);
});
