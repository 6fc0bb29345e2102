// The single transient message of the page, such as the reason why a command failed.
import { signal } from "@preact/signals";

const NOTICE_TIMEOUT_MS = 8000;

export const notice = signal("");
let timer: number | undefined;

export function showNotice(message: string): void {
  notice.value = message;
  clearTimeout(timer);
  timer = setTimeout(clearNotice, NOTICE_TIMEOUT_MS);
}

export function clearNotice(): void {
  notice.value = "";
}

export function getErrorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Clears the previous notice and runs `action`. Shows any error after `errorPrefix`. */
export function runCommand(errorPrefix: string, action: () => unknown): void {
  clearNotice();
  void (async () => {
    try {
      await action();
    } catch (error) {
      showNotice(`${errorPrefix}: ${getErrorMessage(error)}`);
    }
  })();
}
