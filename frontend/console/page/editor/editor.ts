import {
  acceptCompletion,
  autocompletion,
  type CompletionSource,
  closeBrackets,
  closeBracketsKeymap,
  closeCompletion,
} from '@codemirror/autocomplete';
import { defaultKeymap, history, historyKeymap, isolateHistory } from '@codemirror/commands';
import { bracketMatching } from '@codemirror/language';
import { setDiagnostics } from '@codemirror/lint';
import { searchKeymap } from '@codemirror/search';
import { drawSelection, EditorView, keymap, lineNumbers, placeholder } from '@codemirror/view';
import { GrebeError } from '../../../../core/errors.ts';
import { Scanner } from '../../../sql/scanner.ts';
import type { ScriptStatement } from '../../../sql/split.ts';
import { lexemesOf, offsetOf } from '../data/statement.ts';
import { MOD } from '../ui/widgets.ts';
import { foldedVectors } from './folded-vectors.ts';
import { sqlLanguage } from './language.ts';
import { chosenStatements, scriptStatements, statementMarks } from './statements.ts';

export type EditorOptions = Readonly<{ text: string; complete: CompletionSource; onChange(text: string): void }>;

export class Editor {
  readonly #view: EditorView;

  constructor(parent: HTMLElement, { text, complete, onChange }: EditorOptions) {
    const keys = [...closeBracketsKeymap, ...defaultKeymap, ...searchKeymap, ...historyKeymap];
    const extensions = [
      EditorView.cspNonce.of(document.querySelector<HTMLElement>('[nonce]')!.nonce!),
      EditorView.contentAttributes.of({ 'aria-label': 'SQL' }),
      EditorView.lineWrapping,
      EditorView.updateListener.of(({ docChanged, state }) => docChanged && onChange(state.doc.toString())),
      placeholder(`Write SQL here. ${MOD}+Enter runs the statement at the cursor.`),
      // Mod-Enter is the page's. Tab only accepts a completion, so that it still leads out of the editor.
      keymap.of([{ key: 'Tab', run: acceptCompletion }, ...keys.filter(({ key }) => key !== 'Mod-Enter')]),
      autocompletion({ override: [complete], icons: false }),
      [lineNumbers(), history(), drawSelection(), bracketMatching(), closeBrackets()],
      [sqlLanguage, statementMarks, foldedVectors],
    ];
    this.#view = new EditorView({ parent, doc: text, selection: { anchor: text.length }, extensions });
  }

  focus(): void {
    this.#view.focus();
  }

  all(): readonly ScriptStatement[] {
    return this.#view.state.field(scriptStatements);
  }

  /** Those in the selection, or else the one at the cursor. */
  chosen(): readonly ScriptStatement[] {
    return chosenStatements(this.#view.state);
  }

  insert(text: string): void {
    this.#view.dispatch(this.#view.state.replaceSelection(text), { scrollIntoView: true });
    this.focus();
  }

  /** Puts the cursor in this statement, which is added at the end unless it is there. Nothing is overwritten. */
  reveal(sql: string): ScriptStatement {
    const start = this.all().findLast(({ text }) => text === sql)?.start ?? this.#append(sql);
    this.#view.dispatch({
      selection: { anchor: start + sql.length },
      effects: EditorView.scrollIntoView(start, { y: 'start', yMargin: 10 }),
    });
    return { text: sql, start };
  }

  #append(sql: string): number {
    const script = this.#view.state.doc.toString();
    const end = script.trimEnd().length;
    const last = lexemesOf(script).at(-1);
    const closer = last && last.key !== ';' ? [{ from: last.end, insert: ';' }] : [];
    const changes = [...closer, { from: end, to: script.length, insert: `${end > 0 ? '\n\n' : ''}${sql};` }];
    this.#view.dispatch({ changes, annotations: isolateHistory.of('full') });
    return this.#view.state.doc.length - sql.length - 1;
  }

  /** Clears the last error and any list of completions. */
  tidy(): void {
    closeCompletion(this.#view);
    this.#view.dispatch(setDiagnostics(this.#view.state, []));
  }

  /** Underlines an error of `prefix` and the statement. Returns it with the line and column that it has here. */
  markError(error: GrebeError, { text, start }: ScriptStatement, prefix: string): GrebeError {
    const { state } = this.#view;
    if (state.sliceDoc(start, start + text.length) !== text) return error;
    const { code, position } = error;
    const offset = position ? Math.max(0, offsetOf(prefix + text, position) - prefix.length) : 0;
    // An error at the very end is shown on the last word.
    const lexeme = new Scanner(text, offset).next() ?? lexemesOf(text).at(-1)!;
    const line = state.doc.lineAt(start + offset);
    const place = `line ${line.number}, column ${[...state.sliceDoc(line.from, start + offset)].length + 1}`;
    const message = error.message.replace(`line ${position?.line}, column ${position?.column}`, place);
    const [from, to] = [start + lexeme.start, start + (position ? lexeme.end : text.length)];
    this.#view.dispatch(setDiagnostics(state, [{ from, to, severity: 'error', message }]), {
      effects: EditorView.scrollIntoView(from),
    });
    return new GrebeError(code, message);
  }
}
