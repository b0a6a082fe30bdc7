import { SQLDialect } from '@codemirror/lang-sql';
import { HighlightStyle, syntaxHighlighting } from '@codemirror/language';
import type { Extension } from '@codemirror/state';
import { tags } from '@lezer/highlight';
import { RESERVED_WORDS } from '../../../sql/tokens.ts';

export const KEYWORDS: readonly string[] = [
  ...RESERVED_WORDS,
  ...`add alter analyze anti backends call cast catalog catalogs column columns comment create cross database databases
    delete describe drop except explain for full if inner insert intersect interval into key kill lateral left match_all
    match_any match_phrase matched merge nulls of offset outer over overwrite partition partitioned partitions primary
    processlist qualify regexp rename right semi set show switch table tables tblproperties truncate update use using
    values variables version window`.split(/\s+/),
];

export const TYPES: readonly string[] =
  `array bigint blob boolean bytes date decimal double float int map row smallint string
  struct time timestamp tinyint varchar vector`.split(/\s+/);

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
