import { unicodeWords } from './words.ts';

export const MATCH_OPERATORS = ['match_any', 'match_all', 'match_phrase'] as const;
export type MatchOperator = (typeof MATCH_OPERATORS)[number];

/** What the text after a MATCH asks for. Without words it matches nothing. */
export type TextQuery = Readonly<{
  operator: MatchOperator;
  words: readonly string[];
  /** How far the words of a phrase may stand from their places, and whether they must keep their order. */
  slop: number;
  isOrdered: boolean;
}>;

const SLOP = /\s~(\d+)(\+?)$/;

export function textQuery(operator: MatchOperator, text: string): TextQuery {
  const slop = operator === 'match_phrase' ? SLOP.exec(text.trimEnd()) : null;
  const words = unicodeWords(text.slice(0, slop?.index));
  return { operator, words, slop: Number(slop?.[1] ?? 0), isOrdered: slop?.[2] === '+' };
}

/** Tests the words from `start` up to `end`, each given as a number. */
export type WordsTest = (words: Int32Array, start: number, end: number) => boolean;

/**
 * Whether a text holds the phrase, whose words are numbered as the text's are. It does if each word has a place of its
 * own, and no word is shifted more than `slop` places further than another. So two words swapped need a slop of 2.
 */
export function phraseTest({ slop, isOrdered }: TextQuery, phrase: Int32Array): WordsTest {
  const lastUse = new Map<number, number>();
  /** For each word, an earlier one that it must come after, or -1. */
  const follows = phrase.map((word, at) => {
    const earlier = isOrdered ? at - 1 : (lastUse.get(word) ?? -1);
    lastUse.set(word, at);
    return earlier;
  });
  const places = new Int32Array(phrase.length);
  return (words, start, end) => {
    if (end - start < phrase.length) return false;
    places.fill(start);
    for (let origin = start - phrase.length; ; ) {
      let furthest = origin;
      for (let at = 0; at < phrase.length; at++) {
        let place = Math.max(places[at]!, origin + at, follows[at]! < 0 ? start : places[follows[at]!]! + 1);
        while (place < end && words[place] !== phrase[at]) place++;
        if (place >= end) return false;
        places[at] = place;
        furthest = Math.max(furthest, place - at);
      }
      if (furthest - origin <= slop) return true;
      origin = furthest - slop;
    }
  };
}
