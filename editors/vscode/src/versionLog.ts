import { createHash } from "node:crypto";

import * as vscode from "vscode";

const MAX_VERSION_COUNT = 10_000;

interface Version {
  digest: string;
  isAccepted: boolean;
}

/**
 * The versions of a document on the editor's undo stack. A change that grid typing has reverted
 * stays on that stack, so undo and redo have to skip it.
 */
export class VersionLog {
  private versions: Version[];
  private index = 0;
  private lastAcceptedDigest: string;
  private isSkipping = false;

  constructor(private readonly document: vscode.TextDocument) {
    this.lastAcceptedDigest = this.computeDigest();
    this.versions = [{ digest: this.lastAcceptedDigest, isAccepted: true }];
  }

  /** `command` is set if the editor has reported the change as an undo or a redo. */
  recordChange(command: HistoryCommand | undefined): void {
    const digest = this.computeDigest();
    if (!command) {
      this.versions = this.versions.slice(0, this.index + 1).slice(-MAX_VERSION_COUNT);
      this.index = this.versions.push({ digest, isAccepted: false }) - 1;
      return;
    }
    const step = command === "undo" ? -1 : 1;
    do this.index += step;
    while (this.versions[this.index] && this.versions[this.index]?.digest !== digest);
    if (!this.versions[this.index]) {
      // The version is older than the log.
      this.index = step < 0 ? 0 : this.versions.length;
      this.versions.splice(this.index, 0, { digest, isAccepted: true });
    }
  }

  acceptCurrentVersion(): void {
    const version = this.versions[this.index];
    if (!version) return;
    version.isAccepted = true;
    this.lastAcceptedDigest = version.digest;
  }

  /** Repeats `command` until the document is at a different, accepted version. */
  async skipRevertedVersions(command: HistoryCommand): Promise<void> {
    if (this.isSkipping) return;
    this.isSkipping = true;
    try {
      let previousVersion: number | undefined;
      while (previousVersion !== this.document.version && !this.isAtNewAcceptedVersion()) {
        previousVersion = this.document.version;
        await vscode.commands.executeCommand(command);
      }
      this.lastAcceptedDigest = this.computeDigest();
    } finally {
      this.isSkipping = false;
    }
  }

  private isAtNewAcceptedVersion(): boolean {
    const version = this.versions[this.index];
    return !!version?.isAccepted && version.digest !== this.lastAcceptedDigest;
  }

  private computeDigest(): string {
    return createHash("sha256").update(this.document.getText()).digest("base64");
  }
}

export type HistoryCommand = "undo" | "redo";

export function getHistoryCommand({
  reason,
}: vscode.TextDocumentChangeEvent): HistoryCommand | undefined {
  if (reason === undefined) return undefined;
  return reason === vscode.TextDocumentChangeReason.Undo ? "undo" : "redo";
}
