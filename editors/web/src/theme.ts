// The colour theme. It follows `prefers-color-scheme` until the user selects one.
import { computed, signal } from "@preact/signals";

import { createPreference } from "./storage";

const darkSchemeQuery = matchMedia("(prefers-color-scheme: dark)");
const isSystemDark = signal(darkSchemeQuery.matches);
darkSchemeQuery.addEventListener("change", () => (isSystemDark.value = darkSchemeQuery.matches));

const themePreference = createPreference("theme", "");
export const theme = computed(
  () => themePreference.value || (isSystemDark.value ? "dark" : "light"),
);
theme.subscribe((name) => (document.documentElement.dataset.theme = name));

export function toggleTheme(): void {
  themePreference.value = theme.value === "dark" ? "light" : "dark";
}

const colourCache = computed(() => {
  void theme.value;
  return new Map<string, string>();
});

/** The value of a custom property of the style sheet, for drawing on a canvas. */
export function getColour(name: string): string {
  const cachedValue = colourCache.value.get(name);
  if (cachedValue !== undefined) return cachedValue;
  const value = getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
  colourCache.value.set(name, value);
  return value;
}

const THREAD_COLOUR_COUNT = 6;

export function getThreadColour(thread: number): string {
  return getColour(`thread-${thread % THREAD_COLOUR_COUNT}`);
}
