import { SQLDialect } from '@codemirror/lang-sql';
import { HighlightStyle, syntaxHighlighting } from '@codemirror/language';
import type { Extension } from '@codemirror/state';
import { tags } from '@lezer/highlight';
import { KEYWORDS, TYPES } from '../../../sql/keywords.ts';

const dialect = SQLDialect.define({
  keywords: KEYWORDS.join(' '),
  types: TYPES.join(' '),
  identifierQuotes: '`',
  backslashEscapes: true,
  doubleQuotedStrings: true,
  hashComments: true,
});

const colours = HighlightStyle.define([
  { tag: tags.keyword, class: 'sql-keyword' },
  { tag: tags.typeName, class: 'sql-type' },
  { tag: tags.string, class: 'sql-string' },
  { tag: tags.special(tags.string), class: 'sql-name' },
  { tag: [tags.number, tags.bool, tags.null], class: 'sql-number' },
  { tag: tags.comment, class: 'sql-comment' },
]);

export const sqlLanguage: Extension = [dialect.language, syntaxHighlighting(colours)];
