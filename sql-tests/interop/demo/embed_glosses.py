"""Usage: embed_glosses.py WORDNET_FOLDER OUTPUT_FILE. Writes the embedding of every gloss as raw f32, in file order."""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from minilm import DIMENSION, MiniLm
from wordnet import records

BATCH_TOKENS = 512


def main(wordnet_folder, output_file):
    model = MiniLm()
    files = [Path(wordnet_folder, f"data.{part}") for part in ("noun", "verb", "adj", "adv")]
    texts = [model.tokens(line.split(" | ", 1)[1].strip()) for file in files for line in records(file)]
    # Texts of one length need no padding.
    rows_by_length = defaultdict(list)
    for row, tokens in enumerate(texts):
        rows_by_length[len(tokens)].append(row)
    vectors = np.empty((len(texts), DIMENSION), dtype="<f4")
    for length, rows in rows_by_length.items():
        step = max(1, BATCH_TOKENS // length)
        for start in range(0, len(rows), step):
            batch = rows[start : start + step]
            vectors[batch] = model.embed([texts[row] for row in batch])
    vectors.tofile(output_file)


if __name__ == "__main__":
    main(*sys.argv[1:])
