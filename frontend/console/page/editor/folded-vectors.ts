import type { EditorState, Extension } from '@codemirror/state';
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

function folds(state: EditorState): DecorationSet {
  const fold = ({ 0: list, index }: RegExpExecArray) =>
    Decoration.replace({ widget: new FoldedVector(list) }).range(index, index + list.length);
  return Decoration.set(Array.from(state.doc.toString().matchAll(LONG_LIST), fold));
}

/** Shows a vector literal as one short token. Running and copying still take all of it. */
export const foldedVectors: Extension = [
  EditorView.decorations.compute(['doc'], folds),
  EditorView.atomicRanges.of(({ state }) => folds(state)),
];
