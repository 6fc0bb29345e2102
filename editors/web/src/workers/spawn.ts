// Starts the workers. Each gets the module that the page has already compiled.
import { type Remote, wrap } from "comlink";

import init from "../../pkg/funge";
import wasmUrl from "../../pkg/funge_bg.wasm?url";

const module = await WebAssembly.compile(await (await fetch(wasmUrl)).arrayBuffer());
await init({ module_or_path: module });

export interface Service {
  start(module: WebAssembly.Module): void;
}

export interface WorkerHandle<T> {
  remote: Remote<T>;
  /** Terminates the worker immediately. The promises of pending calls never settle. */
  terminate(): void;
}

export function connectWorker<T extends Service>(worker: Worker): WorkerHandle<T> {
  const remote = wrap<T>(worker);
  void (remote as unknown as Remote<Service>).start(module);
  return { remote, terminate: () => worker.terminate() };
}
