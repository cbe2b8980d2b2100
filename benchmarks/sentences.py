"""Real sentence embeddings: which installed package's documentation is this sentence from?

It needs `tokenizers`, `huggingface_hub` and `onnxruntime`, and downloads all-MiniLM-L6-v2.
"""

import re
from importlib.util import find_spec
from pathlib import Path

import numpy as np

MODEL = "Xenova/all-MiniLM-L6-v2"
PACKAGES = "numpy", "scipy", "pandas", "sklearn", "matplotlib", "statsmodels", "polars", "numba"
SENTENCE = re.compile(r"\b[A-Z][a-z]+(?:,? [A-Za-z-]+){5,19}\.")


def sentences_of(package, count):
    found = set()
    for file in Path(find_spec(package).origin).parent.rglob("*.py"):
        found.update(SENTENCE.findall(" ".join(file.read_text("utf-8", "ignore").split())))
    return np.random.default_rng(0).permutation(sorted(found))[:count].tolist()


def embed(sentences):
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Padding, Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).compile()
    session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
    for first in range(0, len(sentences), 64):
        batch = tokenizer.encode_batch(sentences[first : first + 64], padding=Padding())
        ids, mask = np.array([(each.ids, each.attention_mask) for each in batch]).swapaxes(0, 1)
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
        sums = (session.run(None, inputs)[0] * mask[..., None]).sum(axis=1)
        yield sums / np.linalg.norm(sums, axis=1, keepdims=True)


def sentence_embeddings(per_package=1500):
    rows = [
        (sentence, label)
        for label, package in enumerate(PACKAGES)
        for sentence in sentences_of(package, per_package)
    ]
    # Sentences of one length share a batch, so little of it is padding.
    sentences, labels = zip(*sorted(rows, key=lambda row: len(row[0])), strict=True)
    return np.vstack(list(embed(sentences))).astype(np.float32), np.array(labels)
