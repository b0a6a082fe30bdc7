"""Sentence embeddings by all-MiniLM-L6-v2."""

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"  # The ONNX export of sentence-transformers/all-MiniLM-L6-v2.
DIMENSION = 384


class MiniLm:
    def __init__(self):
        self.tokenizer_file = hf_hub_download(MODEL, "tokenizer.json")
        settings = Tokenizer.from_file(self.tokenizer_file)
        settings.padding = None
        self.tokenizer = settings.compile()
        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # Waiting threads give up their core.
        self.session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"), options)

    def tokens(self, text):
        return self.tokenizer.encode(text).ids

    def embed(self, token_lists):
        """For lists of one length: the mean of the token vectors, scaled to length 1, as in sentence-transformers."""
        ids = np.array(token_lists, dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        means = self.session.run(["last_hidden_state"], inputs)[0].mean(axis=1)
        return means / np.linalg.norm(means, axis=1, keepdims=True)
