import { type EditorState, type Extension, RangeSet, StateField } from '@codemirror/state';
import { GutterMarker, gutterLineClass } from '@codemirror/view';
import { type ScriptStatement, splitStatements } from '../../../sql/split.ts';

export const scriptStatements = StateField.define<readonly ScriptStatement[]>({
  create: ({ doc }) => splitStatements(doc.toString()),
  update: (statements, { docChanged, newDoc }) => (docChanged ? splitStatements(newDoc.toString()) : statements),
});

/** After a statement the cursor is still its own, until the first text on a later line or in the next statement. */
function statementAtCursor(
  { doc, selection }: EditorState,
  statements: readonly ScriptStatement[],
): ScriptStatement | undefined {
  const { head } = selection.main;
  const at = statements.findLastIndex(({ start }) => start < head);
  const [before, after] = [statements[at], statements[at + 1]];
  if (!before || !after) return before ?? after;
  const endOfItsLine = doc.lineAt(before.start + before.text.length).to;
  const isPast = head > endOfItsLine && /[^\s;]/.test(doc.sliceString(endOfItsLine, doc.lineAt(head).to));
  const startsNext = head === after.start && doc.sliceString(head - 1, head) !== ';';
  return isPast || startsNext ? after : before;
}

export function chosenStatements(state: EditorState): ScriptStatement[] {
  const { from, to } = state.selection.main;
  if (from < to)
    return splitStatements(state.sliceDoc(from, to)).map(({ text, start }) => ({ text, start: from + start }));
  const statement = statementAtCursor(state, state.field(scriptStatements));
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
