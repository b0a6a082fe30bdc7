import { readFileSync } from 'node:fs';

/** The statements of docs/datasets.md: those of its example, and those further down that go on from there. */
export function documentedStatements() {
  const page = readFileSync(new URL('../docs/datasets.md', import.meta.url), 'utf8');
  const [example, reference] = page.split('\n## Tables\n').map((part) =>
    [...part.matchAll(/```sql\n(.*?)```/gs)].flatMap(([, block]) =>
      block
        .split(';\n')
        .map((text) => text.trim())
        .filter(Boolean),
    ),
  );
  return { example, reference };
}

export const TAGS = ['clips', 'score', 'caption', 'embedding', 'embedding_v2', 'fixed', 'cleaned'];
