import * as vscode from "vscode";
import {
  LanguageClient,
  type Middleware,
  type Position,
  type Range,
  type TextEdit,
} from "vscode-languageclient/node";

import { findBinary, resolveBinary } from "./binary";
import { synchronizeConfigs } from "./config";
import { LANGUAGES } from "./languages";

/** Excludes the schemes of a diff's old revisions, whose findings would be listed as problems. */
const SCHEMES = ["file", "untitled"];

/** The language server's process. docs/editors.md describes its custom requests. */
export class Server {
  private client: LanguageClient | undefined;
  private configSynchronization: vscode.Disposable | undefined;
  private lastStart = Promise.resolve();
  private readonly outputChannel = vscode.window.createOutputChannel("Funge");

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly middleware: Middleware,
  ) {}

  restart(): Promise<void> {
    const start = (): Promise<void> => this.start();
    this.lastStart = this.lastStart.then(start, start);
    return this.lastStart;
  }

  async stop(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    this.configSynchronization?.dispose();
    if (client?.isRunning()) await client.dispose();
  }

  /** For a command that needs the server: throws an error that says why it is not running. */
  async requireRunning(): Promise<void> {
    await this.lastStart;
    if (this.client?.isRunning()) return;
    await resolveBinary(this.context);
    throw new Error('The language server has stopped. Run "Funge: Restart the Language Server".');
  }

  /** Returns `undefined` if the version of `document` changes before the response arrives. */
  async sendRequest<Result>(
    method: string,
    document: vscode.TextDocument,
    params: object,
    token = new vscode.CancellationTokenSource().token,
  ): Promise<Result | undefined> {
    await this.lastStart;
    if (!this.client?.isRunning()) return undefined;
    const textDocument =
      this.client.code2ProtocolConverter.asVersionedTextDocumentIdentifier(document);
    const result = await this.client.sendRequest<Result | null>(
      method,
      { textDocument, ...params },
      token,
    );
    return document.version === textDocument.version ? (result ?? undefined) : undefined;
  }

  private async start(): Promise<void> {
    await this.stop();
    const command = await findBinary(this.context);
    if (!command) return;
    const documentSelector = LANGUAGES.flatMap((language) =>
      SCHEMES.map((scheme) => ({ language, scheme })),
    );
    this.client = new LanguageClient(
      "funge",
      "Funge",
      { command, args: ["lsp"] },
      { documentSelector, outputChannel: this.outputChannel, middleware: this.middleware },
    );
    await this.client.start();
    this.configSynchronization = synchronizeConfigs(this.client);
  }
}

export function toProtocolPosition({ line, character }: vscode.Position): Position {
  return { line, character };
}

export function toPosition({ line, character }: Position): vscode.Position {
  return new vscode.Position(line, character);
}

export function toRange({ start, end }: Range): vscode.Range {
  return new vscode.Range(toPosition(start), toPosition(end));
}

/** Applies `edits` as one undo step. */
export async function applyEdits(editor: vscode.TextEditor, edits: TextEdit[]): Promise<boolean> {
  if (edits.length === 0) return true;
  return editor.edit((builder) =>
    edits.forEach(({ range, newText }) => builder.replace(toRange(range), newText)),
  );
}
