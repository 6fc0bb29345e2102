// A program in a URL fragment, which a browser never sends to a server:
// `#program=` followed by the URL-safe Base64 of deflated JSON.
import { createProgram, MAX_TEXT_BYTES, type Program, SIZE_LIMIT_MESSAGE } from "./program";

const PREFIX = "#program=";
/** Firefox rejects URLs of about 1,048,576 characters, and a link must open in every browser. */
const MAX_URL_LENGTH = 1_000_000;
/** A short link can decompress to gigabytes. A JSON escape takes up to six bytes. */
const MAX_JSON_BYTES = 6 * MAX_TEXT_BYTES;

export function isLink(fragment: string): boolean {
  return fragment.startsWith(PREFIX);
}

export async function createLink({ name, text, dialect, input }: Program): Promise<string> {
  const json = new Blob([JSON.stringify({ name, text, dialect, input })]).stream();
  const compressed = new Response(json.pipeThrough(new CompressionStream("deflate")));
  const bytes = new Uint8Array(await compressed.arrayBuffer());
  const base64 = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  const payload = base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
  const url = new URL(PREFIX, location.href).href + payload;
  if (url.length > MAX_URL_LENGTH) {
    const [length, limit] = [url.length, MAX_URL_LENGTH].map((it) => it.toLocaleString("en"));
    throw new Error(`it has ${length} characters, and the limit is ${limit}; save a file instead`);
  }
  return url;
}

export async function readLink(fragment: string): Promise<Program> {
  let byteCount = 0;
  let program: Program;
  try {
    const base64 = fragment.slice(PREFIX.length).replaceAll("-", "+").replaceAll("_", "/");
    const compressed = new Blob([Uint8Array.from(atob(base64), (it) => it.charCodeAt(0))]).stream();
    const reader = compressed.pipeThrough(new DecompressionStream("deflate")).getReader();
    const chunks: BlobPart[] = [];
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      chunks.push(chunk.value);
      byteCount += chunk.value.length;
      if (byteCount > MAX_JSON_BYTES) throw new RangeError();
    }
    const fields = JSON.parse(await new Blob(chunks).text()) as object;
    program = createProgram({ ...fields, draft: undefined });
  } catch (cause) {
    const message = byteCount > MAX_JSON_BYTES ? SIZE_LIMIT_MESSAGE : "it is damaged or truncated";
    throw new Error(message, { cause });
  }
  if (program.text.length > MAX_TEXT_BYTES) throw new Error(SIZE_LIMIT_MESSAGE);
  return program;
}

/** Removes the link from the address bar, so that a reload does not open it again. */
export function removeLinkFragment(): void {
  if (location.hash) history.replaceState(null, "", location.pathname + location.search);
}
