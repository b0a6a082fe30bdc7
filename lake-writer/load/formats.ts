/** What can be loaded. The first media type of each is the documented one. */
export const FORMATS = {
  parquet: { extensions: ['parquet', 'pq'], mediaTypes: ['application/vnd.apache.parquet', 'application/x-parquet'] },
  arrow: {
    extensions: ['arrow', 'arrows', 'feather', 'ipc'],
    mediaTypes: ['application/vnd.apache.arrow.stream', 'application/vnd.apache.arrow.file'],
  },
  ndjson: { extensions: ['ndjson', 'jsonl', 'json'], mediaTypes: ['application/x-ndjson', 'application/jsonl'] },
  csv: { extensions: ['csv', 'tsv'], mediaTypes: ['text/csv', 'text/tab-separated-values'] },
  npy: { extensions: ['npy'], mediaTypes: ['application/x-npy'] },
  fvecs: { extensions: ['fvecs'], mediaTypes: ['application/x-fvecs'] },
} satisfies Record<string, Readonly<{ extensions: readonly string[]; mediaTypes: readonly string[] }>>;

export type Format = keyof typeof FORMATS;
export const FORMAT_NAMES = Object.keys(FORMATS) as Format[];

export function formatOfPath(path: string): Format | undefined {
  const extension = /\.(\w+?)(\.gz)?$/.exec(path.toLowerCase())?.[1] ?? '';
  return FORMAT_NAMES.find((format) => FORMATS[format].extensions.includes(extension));
}

export function formatOfMediaType(mediaType: string): Format | undefined {
  return FORMAT_NAMES.find((format) => FORMATS[format].mediaTypes.includes(mediaType));
}
