import { type EditorState, type Extension, RangeSet, StateField } from '@codemirror/state';
import { GutterMarker, gutterLineClass } from '@codemirror/view';
import { type ScriptStatement, splitStatements } from '../../../sql/split.ts';

export const scriptStatements = StateField.define<readonly ScriptStatement[]>({
  create: ({ doc }) => splitStatements(doc.toString()),
  update: (statements, { docChanged, newDoc }) => (docChanged ? splitStatements(newDoc.toString()) : statements),
});

/** Between two statements the cursor belongs to the one before, where typing has just left it, unless the next starts on its line. */
function statementAtCursor(state: EditorState): ScriptStatement | undefined {
  const { head } = state.selection.main;
  const statements = state.field(scriptStatements);
  const firstWordAhead = head + /^\s*/.exec(state.sliceDoc(head, state.doc.lineAt(head).to))![0].length;
  const isAtLineStart = state.sliceDoc(state.doc.lineAt(head).from, head).trim() === '';
  return statements.findLast(({ start }) => start <= (isAtLineStart ? firstWordAhead : head)) ?? statements[0];
}

export function chosenStatements(state: EditorState): ScriptStatement[] {
  const { from, to } = state.selection.main;
  if (from < to)
    return splitStatements(state.sliceDoc(from, to)).map(({ text, start }) => ({ text, start: from + start }));
  const statement = statementAtCursor(state);
  return statement ? [statement] : [];
}

const CHOSEN = new (class extends GutterMarker {
  override elementClass = 'chosen';
})();

/** Marks the lines that would run. */
export const statementMarks: Extension = [
  scriptStatements,
  gutterLineClass.compute(['doc', 'selection'], (state) => {
    const [first, ...others] = chosenStatements(state);
    if (!first) return RangeSet.empty;
    const last = others.at(-1) ?? first;
    const [from, to] = [state.doc.lineAt(first.start).number, state.doc.lineAt(last.start + last.text.length).number];
    return RangeSet.of(Array.from({ length: to - from + 1 }, (_, at) => CHOSEN.range(state.doc.line(from + at).from)));
  }),
];
