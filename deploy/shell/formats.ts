export const OUTPUT_FORMATS = ['table', 'vertical', 'json', 'csv'] as const;
export type OutputFormat = (typeof OUTPUT_FORMATS)[number];
