// npm run package -- [--target linux-x64 --binary PATH] [--out FILE.vsix]
import { chmodSync, copyFileSync, mkdirSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";

import { createVSIX } from "@vscode/vsce";
import { build } from "esbuild";

const stringOption = { type: "string" };
const { target, binary, out } = parseArgs({
  options: { target: stringOption, binary: stringOption, out: stringOption },
}).values;
if (binary && !target) {
  console.error("--binary needs --target, the platform that it runs on, such as linux-x64");
  process.exit(2);
}

const root = fileURLToPath(new URL("..", import.meta.url));
// npm runs scripts in the package directory, but path arguments are relative to the caller's.
const resolveFromCaller = (path) => resolve(process.env.INIT_CWD ?? ".", path);

await build({
  entryPoints: [join(root, "src/extension.ts")],
  outfile: join(root, "dist/extension.js"),
  bundle: true,
  minify: true,
  platform: "node",
  external: ["vscode"],
});

const binDirectory = join(root, "bin");
rmSync(binDirectory, { recursive: true, force: true });
if (binary) {
  const bundledPath = join(binDirectory, target.startsWith("win32") ? "funge.exe" : "funge");
  mkdirSync(binDirectory);
  copyFileSync(resolveFromCaller(binary), bundledPath);
  chmodSync(bundledPath, 0o755);
}

copyFileSync(join(root, "../../LICENSE-MIT"), join(root, "LICENSE"));

await createVSIX({
  cwd: root,
  target,
  packagePath: out
    ? resolveFromCaller(out)
    : join(root, target ? `funge-${target}.vsix` : "funge.vsix"),
  dependencies: false,
  allowMissingRepository: true,
  allowUnusedFilesPattern: true,
});
