// Lossless conversion between a file's bytes and its text.

/** All except `utf-8` start with a byte-order mark. */
export const ENCODINGS = ["utf-8-bom", "utf-16le", "utf-16be", "utf-8"] as const;
export type Encoding = (typeof ENCODINGS)[number];

const BYTE_ORDER_MARK = "\ufeff";

export function decodeText(bytes: Uint8Array): { text: string; encoding: Encoding } {
  const hasPrefix = (encoding: Encoding): boolean =>
    encodeText("", encoding).every((byte, index) => bytes[index] === byte);
  const encoding = ENCODINGS.find(hasPrefix) ?? "utf-8";
  const label = encoding.replace("-bom", "");
  try {
    return { text: new TextDecoder(label, { fatal: true }).decode(bytes), encoding };
  } catch (cause) {
    const message = `it contains bytes that are not ${label.toUpperCase()}; convert it to UTF-8`;
    throw new Error(message, { cause });
  }
}

export function encodeText(text: string, encoding: Encoding): Uint8Array<ArrayBuffer> {
  const units = encoding === "utf-8" ? text : BYTE_ORDER_MARK + text;
  if (encoding.startsWith("utf-8")) return new TextEncoder().encode(units);
  const view = new DataView(new ArrayBuffer(2 * units.length));
  for (let index = 0; index < units.length; index++) {
    view.setUint16(2 * index, units.charCodeAt(index), encoding === "utf-16le");
  }
  return new Uint8Array(view.buffer);
}
