import { expect, test } from 'vitest';
import { bytesColumn } from '../columns/column.ts';
import { sliceColumn } from '../columns/select.ts';
import { columnOf, valuesOf } from '../columns/values.ts';
import { STRING } from '../types.ts';
import { unicodeWords, wordsIn } from './words.ts';

test.each([
  ["It's 3.14, FOO_bar@example.com", 'it s 3 14 foo bar example com'],
  ['STRASSE Straße STRAẞE', 'strasse strasse strasse'],
  ['ΟΔΟΣ οδοσ Привет', 'οδος οδος привет'],
  ['cafe\u0301 caf\u00e9 ＡＢＣ ﬁn', 'café café abc fin'],
  ['我们喜欢北京，iPhone手机。', '我们 喜欢 北京 iphone 手机'],
  ['コーヒーとｺｰﾋｰ', 'コーヒー と コーヒー'],
  ['ภาษาไทย हिन्दी 한국어', 'ภาษา ไทย हिन्दी 한국어'],
  ['a❤️b—c', 'a b c'],
])('%s', (text, words) => {
  expect(unicodeWords(text).join(' ')).toBe(words);
});

test('the byte path gives the words that the Unicode path gives', () => {
  const pieces = [...Array.from({ length: 128 }, (_, code) => String.fromCharCode(code)), ...'éİ北ก\u0301—😀ﷺ'];
  const texts = pieces.flatMap((a) => [a, null, '', ...pieces.map((b) => `${a}${b}Z${a}`)]);
  const column = columnOf(STRING, texts);
  expect(valuesOf(wordsIn(sliceColumn(column, 1, texts.length)))).toEqual(
    texts.slice(1).map((text) => (text === null ? null : unicodeWords(text))),
  );
});

test('bytes that are not UTF-8 part words', () => {
  const bytes = Uint8Array.of(0x61, 0xff, 0x62, 0xe5);
  expect(valuesOf(wordsIn(bytesColumn(STRING, Int32Array.of(0, 4), bytes)))).toEqual([['a', 'b']]);
});

test('a long run without spaces loses nothing', () => {
  const text = '我们喜欢北京'.repeat(5000);
  expect(unicodeWords(text).join('')).toBe(text);
});
