// Reads a bundle's tar, and changes the contents of its only file.

import type { Bytes } from "../api/bytes";

const BLOCK = 512;
const NAME = { at: 0, length: 100 };
const SIZE = { at: 124, length: 12 };
const CHECKSUM = { at: 148, length: 8 };
const TYPE_AT = 156;
const TYPE = { file: "0", link: "2", longName: "L" };

export const LARGEST_FILE = 1 << 20;

/** Enough for the largest file, and to see whether another follows it. */
export const ENOUGH_OF_A_BUNDLE = LARGEST_FILE + (64 << 10);

interface Entry {
  name: string;
  type: string;
  headerAt: number;
  size: number;
}

export interface LoneFile {
  name: string;
  contents: Bytes;
  /** The same bundle with other contents in the file: its name and mode stay as they are. */
  repack(contents: Bytes): Blob;
}

export type Contents =
  | { kind: "one"; file: LoneFile }
  | { kind: "several"; names: string[]; isWhole: boolean }
  | { kind: "large"; name: string };

function textAt(bytes: Bytes, at: number, length: number): string {
  const [text = ""] = new TextDecoder().decode(bytes.subarray(at, at + length)).split("\0");
  return text;
}

function padded(size: number): number {
  return Math.ceil(size / BLOCK) * BLOCK;
}

function* entriesOf(tar: Bytes): Generator<Entry> {
  let longName: string | undefined;
  for (let at = 0; at + BLOCK <= tar.length && tar[at] !== 0;) {
    // What is too large for octal digits is written in binary.
    const digits = parseInt(textAt(tar, at + SIZE.at, SIZE.length), 8);
    const size = Number.isNaN(digits) ? Infinity : digits;
    const type = textAt(tar, at + TYPE_AT, 1);
    if (type === TYPE.longName) {
      longName = textAt(tar, at + BLOCK, size);
    } else {
      yield { name: longName ?? textAt(tar, at + NAME.at, NAME.length), type, headerAt: at, size };
      longName = undefined;
    }
    at += BLOCK + padded(size);
  }
}

function resized(original: Bytes, size: number): Bytes {
  const header = original.slice();
  const write = (at: number, text: string) => header.set(new TextEncoder().encode(text), at);
  const octal = (value: number, length: number) => `${value.toString(8).padStart(length, "0")}\0`;

  write(SIZE.at, octal(size, SIZE.length - 1));
  write(CHECKSUM.at, " ".repeat(CHECKSUM.length));
  const sum = header.reduce((total, byte) => total + byte, 0);
  write(CHECKSUM.at, octal(sum, CHECKSUM.length - 2));
  return header;
}

function loneFile(tar: Bytes, { name, headerAt, size }: Entry): LoneFile {
  const start = headerAt + BLOCK;
  return {
    name,
    contents: tar.subarray(start, start + size),
    repack: (contents) =>
      new Blob([
        tar.subarray(0, headerAt),
        resized(tar.subarray(headerAt, start), contents.length),
        contents,
        new Uint8Array(padded(contents.length) - contents.length),
        tar.subarray(start + padded(size)),
      ]),
  };
}

/** `tar` is the start of a bundle, or all of it if `isWhole`. */
export function contentsOf(tar: Bytes, isWhole: boolean): Contents {
  const files = [...entriesOf(tar)].filter(({ type }) => type === TYPE.file || type === TYPE.link);
  const [first] = files;
  if (first && files.length === 1 && first.size > LARGEST_FILE) {
    return { kind: "large", name: first.name };
  }
  if (first && files.length === 1 && isWhole) return { kind: "one", file: loneFile(tar, first) };
  return { kind: "several", names: files.map(({ name }) => name), isWhole };
}
