export type Bytes = Uint8Array<ArrayBuffer>;

/**
 * Reads up to `most` bytes of a body, and hangs up on the rest. `onMore` gets all that has come
 * so far.
 */
export async function readBytes(
  response: Response,
  most: number,
  onMore?: (bytes: Bytes) => void,
): Promise<{ bytes: Bytes; isWhole: boolean }> {
  const room = new Uint8Array(most);
  let length = 0;
  const reader = response.body?.getReader();
  for (let chunk = await reader?.read(); chunk?.value; chunk = await reader?.read()) {
    const fitting = chunk.value.subarray(0, most - length);
    room.set(fitting, length);
    length += fitting.length;
    if (fitting.length < chunk.value.length) {
      await reader?.cancel();
      return { bytes: room, isWhole: false };
    }
    onMore?.(room.subarray(0, length));
  }
  return { bytes: room.subarray(0, length), isWhole: true };
}
