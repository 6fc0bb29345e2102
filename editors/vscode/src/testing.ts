// The Test Explorer: lists and runs a workspace's tests through `funge test --format json`.
import { spawn } from "node:child_process";
import { once } from "node:events";
import * as path from "node:path";
import { text } from "node:stream/consumers";

import * as vscode from "vscode";

import { getPermissionFlags, resolveBinary } from "./binary";

const UNTRUSTED_MESSAGE = "Trust this workspace to run its tests.";
const REFRESH_DELAY_MS = 300;
/** The default of `funge test --seed`. */
const TEST_SEED = 0;

interface TestRecord {
  type: "test";
  program: string;
  expected_file: string;
  input_file: string | null;
  report?: string;
  failure?: {
    step: number;
    notes: { line: number | null; column: number | null; message: string }[];
    expected_output: string;
    actual_output: string;
  } | null;
}

interface CommandOutput {
  tests: TestRecord[];
  repairReports: string[];
  stderr: string;
}

export class TestExplorer implements vscode.Disposable {
  private readonly controller = vscode.tests.createTestController("funge", "Befunge");
  private readonly disposables: vscode.Disposable[] = [this.controller];
  private isWatching = false;
  private refreshTimer: NodeJS.Timeout | undefined;
  private discoveryCount = 0;

  constructor(private readonly context: vscode.ExtensionContext) {
    this.controller.resolveHandler = this.controller.refreshHandler = () => this.discoverTests();
    for (const kind of [vscode.TestRunProfileKind.Run, vscode.TestRunProfileKind.Debug]) {
      const label = vscode.TestRunProfileKind[kind];
      this.controller.createRunProfile(label, kind, this.runTests.bind(this), true);
    }
  }

  dispose(): void {
    clearTimeout(this.refreshTimer);
    vscode.Disposable.from(...this.disposables).dispose();
  }

  /** Called at the first discovery, so that an unused Test Explorer starts no process. */
  private watchWorkspace(): void {
    if (this.isWatching) return;
    this.isWatching = true;
    const scheduleDiscovery = (): void => {
      clearTimeout(this.refreshTimer);
      this.refreshTimer = setTimeout(() => void this.discoverTests(), REFRESH_DELAY_MS);
    };
    const watcher = vscode.workspace.createFileSystemWatcher("**/*.{out,expected}", false, true);
    this.disposables.push(
      watcher,
      watcher.onDidCreate(scheduleDiscovery),
      watcher.onDidDelete(scheduleDiscovery),
      vscode.workspace.onDidRenameFiles(scheduleDiscovery),
      vscode.workspace.onDidDeleteFiles(scheduleDiscovery),
      vscode.workspace.onDidChangeWorkspaceFolders(scheduleDiscovery),
      vscode.workspace.onDidGrantWorkspaceTrust(scheduleDiscovery),
    );
  }

  private async discoverTests(): Promise<void> {
    this.watchWorkspace();
    const discoveryIndex = ++this.discoveryCount;
    const programs = new Map<string, vscode.TestItem>();
    const roots = vscode.workspace.isTrusted ? (vscode.workspace.workspaceFolders ?? []) : [];
    for (const { uri: root } of roots) {
      // The language server reports a missing executable.
      const output = await this.runCommand(root.fsPath, ["--list"]).catch(() => undefined);
      for (const test of output?.tests ?? []) {
        const uri = vscode.Uri.file(path.resolve(root.fsPath, test.program));
        const label = vscode.workspace.asRelativePath(uri);
        const program =
          programs.get(uri.fsPath) ?? this.controller.createTestItem(uri.fsPath, label, uri);
        const name = path.basename(test.expected_file);
        program.children.add(this.controller.createTestItem(name, name, uri));
        programs.set(uri.fsPath, program);
      }
    }
    if (discoveryIndex === this.discoveryCount)
      this.controller.items.replace([...programs.values()]);
  }

  private async runTests(
    request: vscode.TestRunRequest,
    token: vscode.CancellationToken,
  ): Promise<void> {
    const run = this.controller.createTestRun(request);
    try {
      const selection = selectTests(request, this.controller);
      for (const item of [...selection.values()].flat()) run.enqueued(item);
      for (const [program, items] of selection) {
        if (token.isCancellationRequested) break;
        const results = await this.runProgram(run, program, items, token);
        if (request.profile?.kind !== vscode.TestRunProfileKind.Debug) continue;
        const test = results.find((it) => it.failure) ?? (selection.size === 1 && results[0]);
        if (test && program.uri) return await debugTest(program.uri, test);
      }
    } finally {
      run.end();
    }
  }

  /** Reports the results of `items`, which are tests of `program`, and returns their records. */
  private async runProgram(
    run: vscode.TestRun,
    program: vscode.TestItem,
    items: vscode.TestItem[],
    token: vscode.CancellationToken,
  ): Promise<TestRecord[]> {
    const uri = vscode.Uri.file(program.id);
    for (const item of items) run.started(item);
    const flags = [...getPermissionFlags(), "--", uri.fsPath];
    const output = await this.runCommand(getWorkingDirectory(uri), flags, token).catch(
      (error: Error): CommandOutput => ({ tests: [], repairReports: [], stderr: error.message }),
    );
    const records = items.flatMap((item) => {
      const test = output.tests.find((it) => path.basename(it.expected_file) === item.id);
      if (token.isCancellationRequested) run.skipped(item);
      else if (!test) run.errored(item, new vscode.TestMessage(output.stderr || "no such test"));
      else if (test.failure) run.failed(item, createMessages(uri, test.failure));
      else run.passed(item);
      return test ?? [];
    });
    const reports = [output.stderr, ...records.map((it) => it.report), ...output.repairReports];
    run.appendOutput(reports.join("").replace(/\r?\n/g, "\r\n"));
    return token.isCancellationRequested ? [] : records;
  }

  private async runCommand(
    cwd: string,
    flags: string[],
    token?: vscode.CancellationToken,
  ): Promise<CommandOutput> {
    if (!vscode.workspace.isTrusted) throw new Error(UNTRUSTED_MESSAGE);
    const binary = await resolveBinary(this.context);
    const child = spawn(binary, ["test", "--format", "json", ...flags], {
      cwd,
      stdio: ["ignore", "pipe", "pipe"],
    });
    const cancellation = token?.onCancellationRequested(() => child.kill());
    const [stdout, stderr] = await Promise.all([
      text(child.stdout),
      text(child.stderr),
      once(child, "close"),
    ]).finally(() => void cancellation?.dispose());
    const records = stdout
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line) as TestRecord | { type: "repair"; report: string });
    return {
      tests: records.filter((it): it is TestRecord => it.type === "test"),
      repairReports: records.flatMap((it) => (it.type === "repair" ? [it.report] : [])),
      stderr,
    };
  }
}

/** The requested tests, grouped by program. */
function selectTests(
  request: vscode.TestRunRequest,
  controller: vscode.TestController,
): Map<vscode.TestItem, vscode.TestItem[]> {
  const listItems = (items: vscode.TestItemCollection): vscode.TestItem[] =>
    [...items].map(([, item]) => item);
  const selection = new Map<vscode.TestItem, vscode.TestItem[]>();
  for (const requested of request.include ?? listItems(controller.items)) {
    const program = requested.parent ?? requested;
    for (const item of requested.parent ? [requested] : listItems(program.children)) {
      if (request.exclude?.some((it) => it === item || it === program)) continue;
      selection.set(program, [...(selection.get(program) ?? []), item]);
    }
  }
  return selection;
}

/** The first message has the diff, and each is located at the cell that it describes. */
function createMessages(
  uri: vscode.Uri,
  failure: NonNullable<TestRecord["failure"]>,
): vscode.TestMessage[] {
  const fallback = { line: null, column: null, message: "the test failed; see its output" };
  const notes = failure.notes.length > 0 ? failure.notes : [fallback];
  return notes.map(({ line, column, message }, index) => {
    const result =
      index === 0 && failure.expected_output !== failure.actual_output
        ? vscode.TestMessage.diff(message, failure.expected_output, failure.actual_output)
        : new vscode.TestMessage(message);
    const position = new vscode.Position((line ?? 1) - 1, (column ?? 1) - 1);
    result.location = new vscode.Location(uri, position);
    return result;
  });
}

/** Stops at the failing step, or on entry if the test passed. */
async function debugTest(uri: vscode.Uri, test: TestRecord): Promise<void> {
  await vscode.debug.startDebugging(vscode.workspace.getWorkspaceFolder(uri), {
    type: "funge",
    request: "launch",
    name: `Debug ${path.basename(test.expected_file)}`,
    program: uri.fsPath,
    cwd: getWorkingDirectory(uri),
    seed: TEST_SEED,
    stopAtStep: test.failure?.step ?? 0,
    ...(test.input_file === null ? { input: "" } : { inputFile: test.input_file }),
  });
}

function getWorkingDirectory(uri: vscode.Uri): string {
  return vscode.workspace.getWorkspaceFolder(uri)?.uri.fsPath ?? path.dirname(uri.fsPath);
}
