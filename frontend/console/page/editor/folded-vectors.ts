import { type Extension, type Range, StateField, type Text } from '@codemirror/state';
import { Decoration, type DecorationSet, EditorView, WidgetType } from '@codemirror/view';
import { foldedVector } from '../data/cells.ts';
import { h } from '../ui/dom.ts';

/** A shorter list may be one that someone is typing. */
const LONG_LIST = /\[[-+\d.eE, ]{200,}\]/g;

class FoldedVector extends WidgetType {
  readonly #list: string;

  constructor(list: string) {
    super();
    this.#list = list;
  }

  override eq(other: FoldedVector): boolean {
    return other.#list === this.#list;
  }

  toDOM(): HTMLElement {
    const folded = foldedVector(this.#list);
    return h('span', { class: 'vector' }, folded && h('small', {}, folded.length), folded?.text ?? this.#list);
  }
}

function folds(doc: Text): DecorationSet {
  const fold = ({ 0: list, index }: RegExpExecArray): Range<Decoration> =>
    Decoration.replace({ widget: new FoldedVector(list) }).range(index, index + list.length);
  return Decoration.set(Array.from(doc.toString().matchAll(LONG_LIST), fold));
}

/** Shows a vector literal as one short token. Running and copying still take all of it. */
export const foldedVectors: Extension = StateField.define({
  create: ({ doc }) => folds(doc),
  update: (known, change) => (change.docChanged ? folds(change.newDoc) : known),
  provide: (field) => [
    EditorView.decorations.from(field),
    EditorView.atomicRanges.of(({ state }) => state.field(field)),
  ],
});
