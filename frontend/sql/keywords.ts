import { RESERVED_WORDS } from './tokens.ts';

// The words that editors colour and complete, in lower case. The parser does not use these lists.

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
