"""Usage: embed_words.py WORDNET_FOLDER OUTPUT_FOLDER. Writes words.json and, row for row, embeddings.f32."""

import json
import sys
from pathlib import Path

import numpy as np
from minilm import MiniLm
from wordnet import familiar_nouns

WORDS = 2000


def main(wordnet_folder, output_folder):
    model = MiniLm()
    vocabulary = json.loads(Path(model.tokenizer_file).read_bytes())["model"]["vocab"]
    entries = familiar_nouns(wordnet_folder, vocabulary, WORDS)
    vectors = np.concatenate([model.embed([model.tokens(f"{word}: {gloss}")]) for word, gloss in entries])
    vectors.astype("<f4").tofile(Path(output_folder, "embeddings.f32"))
    Path(output_folder, "words.json").write_text(json.dumps(entries))


if __name__ == "__main__":
    main(*sys.argv[1:])
