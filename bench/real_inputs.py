"""Photos and sentences for the models with published weights, from installed packages."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
from huggingface_hub import hf_hub_download

from bench.workloads import Feed

MINILM = "Xenova/all-MiniLM-L6-v2"
IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
IMAGENET_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)


def photos(count: int, is_held_out: bool) -> Iterator[Feed]:
    """Crops of scikit-learn's two photos. Those that are held out are from the right halves."""
    from PIL import Image
    from sklearn.datasets import load_sample_images

    random = np.random.default_rng(int(is_held_out))
    halves = [np.hsplit(photo, 2)[is_held_out] for photo in load_sample_images().images]
    for index in range(count):
        half = halves[index % len(halves)]
        side = random.integers(half.shape[1] // 2, half.shape[1])
        top, left = (random.integers(size - side) for size in half.shape[:2])
        crop = Image.fromarray(half[top : top + side, left : left + side]).resize((224, 224))
        pixels = (np.asarray(crop, np.float32) / 255 - IMAGENET_MEAN) / IMAGENET_DEVIATION
        yield {"input": np.ascontiguousarray(pixels.transpose(2, 0, 1)[None])}


def word_pieces(word: str, vocabulary: Mapping[str, int]) -> Iterator[int]:
    """As BERT divides a word: the longest piece that it knows comes first."""
    prefix = ""
    while word:
        length = next(n for n in range(len(word), 0, -1) if prefix + word[:n] in vocabulary)
        yield vocabulary[prefix + word[:length]]
        word, prefix = word[length:], "##"


def sentences(count: int, is_held_out: bool) -> Iterator[Feed]:
    """Sentences of Python's own manual, as MiniLM's tokens. Every second one is held out."""
    tokenizer = Path(hf_hub_download(MINILM, "tokenizer.json")).read_text(encoding="utf-8")
    vocabulary = json.loads(tokenizer)["model"]["vocab"]
    manual = " ".join(" ".join(topics.values()).split())
    prose = sorted(set(re.findall(r"(?<=\. )[A-Z][A-Za-z ,-]{40,}\.", manual)))
    for text in np.random.default_rng(0).permutation(prose)[int(is_held_out) :: 2][:count]:
        words = ["[CLS]", *re.findall(r"\w+|\S", text.lower()), "[SEP]"]
        ids = np.array([[piece for word in words for piece in word_pieces(word, vocabulary)]])
        yield {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": ids * 0}
