import { digest } from "../../lib/util/digest.ts";

/** Each question has its own run of answers, so requests that race one another do not change each other's luck. */
export function diceFor(seed: number | string) {
  const asked = new Map<string, number>();
  function roll(question: string): number {
    asked.set(question, (asked.get(question) ?? 0) + 1);
    return Number.parseInt(digest([seed, question, asked.get(question)], 8), 16) / 2 ** 32;
  }
  return {
    pick: <T>(question: string, choices: readonly T[]): T => choices[Math.floor(roll(question) * choices.length)],
    /** One of the names, each with its chance, or else undefined. */
    draw(question: string, chances: Record<string, number>): string | undefined {
      let left = roll(question);
      return Object.keys(chances).find((name) => {
        left -= chances[name];
        return left < 0;
      });
    },
  };
}

export type Dice = ReturnType<typeof diceFor>;
