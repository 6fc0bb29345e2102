// The client of an analysis worker. Only the latest text version is analysed, and a response for
// an earlier version is discarded.
import type { Remote } from "comlink";

import type { Checker } from "./checker";
import { connectWorker, type WorkerHandle } from "./spawn";

/** A worker that has spent this long on a stale text version is terminated and replaced. */
const STALE_ANALYSIS_TIMEOUT_MS = 400;

export class AnalysisClient {
  private worker = spawnChecker();
  private pendingRequestCount = 0;
  private textVersion = 0;
  private staleTimer: number | undefined;

  /** `analyseText` sends the current text to the worker, and publishes the results. */
  constructor(private readonly analyseText: () => Promise<void>) {}

  handleTextChange(): void {
    this.textVersion++;
    if (this.pendingRequestCount === 0) return this.restartAnalysis();
    this.staleTimer ??= setTimeout(() => {
      this.replaceWorker();
      this.restartAnalysis();
    }, STALE_ANALYSIS_TIMEOUT_MS);
  }

  /** Returns `undefined` if the text changes before the response arrives. */
  async sendRequest<T>(request: (checker: Remote<Checker>) => Promise<T>): Promise<T | undefined> {
    // The worker handles requests in order, so the current text is sent before `request`.
    if (this.staleTimer !== undefined) this.restartAnalysis();
    const requestVersion = this.textVersion;
    this.pendingRequestCount++;
    try {
      const response = await request(this.worker.remote);
      return requestVersion === this.textVersion ? response : undefined;
    } finally {
      if (--this.pendingRequestCount === 0 && this.staleTimer !== undefined) this.restartAnalysis();
    }
  }

  replaceWorker(): void {
    this.worker.terminate();
    [this.worker, this.pendingRequestCount] = [spawnChecker(), 0];
  }

  private restartAnalysis(): void {
    clearTimeout(this.staleTimer);
    this.staleTimer = undefined;
    void this.analyseText();
  }
}

function spawnChecker(): WorkerHandle<Checker> {
  return connectWorker(new Worker(new URL("./checker.ts", import.meta.url), { type: "module" }));
}
