import { defineConfig } from "vite";

export default defineConfig({
  // Relative URLs, so that the files can be served from any directory.
  base: "./",
  // The page's security policy allows no data: URLs.
  build: { assetsInlineLimit: 0, target: "es2023" },
  worker: { format: "es" },
  preview: { host: "127.0.0.1" },
});
