/** The line of a file that a compiler's message or a stack trace blames, if it names one. */
export function failingLine(message: string, path: string): number | undefined {
  const file = path.slice(path.lastIndexOf("/") + 1);
  const numbersAfter = (mark: string): number[] =>
    message
      .split(file + mark)
      .slice(1)
      .map((rest) => parseInt(rest, 10))
      .filter((number) => number > 0);

  // Python names the innermost call last, and the others name it first.
  return numbersAfter('", line ').at(-1) ?? numbersAfter(":").at(0);
}
