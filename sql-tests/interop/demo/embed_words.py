"""Usage: embed_words.py WORDNET_FOLDER OUTPUT_FOLDER. Writes words.json and, row for row, embeddings.f32."""

import json
import sys
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer
from wordnet import familiar_nouns

MODEL = "Xenova/all-MiniLM-L6-v2"  # The ONNX export of sentence-transformers/all-MiniLM-L6-v2.
WORDS = 2000


def embed(session, tokenizer, text):
    """The mean of the token vectors, scaled to length 1, as sentence-transformers computes it."""
    ids = np.array([tokenizer.encode(text).ids], dtype=np.int64)
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    mean = session.run(["last_hidden_state"], inputs)[0][0].mean(axis=0)
    return mean / np.linalg.norm(mean)


def main(wordnet_folder, output_folder):
    tokenizer_file = hf_hub_download(MODEL, "tokenizer.json")
    settings = Tokenizer.from_file(tokenizer_file)
    settings.padding = None
    tokenizer = settings.compile()
    vocabulary = json.loads(Path(tokenizer_file).read_bytes())["model"]["vocab"]
    session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
    entries = familiar_nouns(wordnet_folder, vocabulary, WORDS)
    vectors = np.stack([embed(session, tokenizer, f"{word}: {gloss}") for word, gloss in entries])
    vectors.astype("<f4").tofile(Path(output_folder, "embeddings.f32"))
    Path(output_folder, "words.json").write_text(json.dumps(entries))


if __name__ == "__main__":
    main(*sys.argv[1:])
