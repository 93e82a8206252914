"""What the benchmark runs: each model with its inputs, and the suites that they form."""

import itertools
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

Feed = dict[str, NDArray[Any]]
Results = Sequence[NDArray[Any]]
Random = np.random.Generator
Feeds = Generator[Feed, Results, None]
"""Yields the inputs of one run after another without end, and is sent the results of each.

An engine may reuse the memory of its results, so whatever is fed back must be copied.
"""
Source = Callable[[Random], Feeds]


@dataclass(frozen=True)
class Workload:
    model: str
    source: Source
    is_made_static: bool = False
    """The model's open axes are declared with the sizes of the first inputs."""
    checked_runs: int = 1
    """The runs that lead up to a checked result, for a model that carries a state."""
    by_column: bool = False
    """Each position on a result's last axis is judged by its own magnitude, as a detector needs."""
    times_new_shapes: bool = False
    """Runs come in pairs of one shape, and what counts is how much longer the first takes."""

    def feeds(self, seed: int) -> Feeds:
        return self.source(np.random.default_rng(seed))

    def samples(self, times: Sequence[float]) -> list[float]:
        """What counts of an even number of runs in a row. The first finds the caches cold."""
        if self.times_new_shapes:
            return [new - seen for new, seen in zip(times[2::2], times[3::2], strict=True)]
        return list(times[1:])


def repeated(make: Callable[[Random], Feed]) -> Source:
    def source(random: Random) -> Feeds:
        feed = make(random)
        while True:
            yield feed

    return source


def floats(*shape: int, name: str = "input") -> Source:
    return repeated(lambda random: {name: random.random(shape, np.float32)})


def padded_tokens(random: Random, lengths: Sequence[int]) -> Feed:
    mask = (np.arange(max(lengths)) < np.array(lengths)[:, None]).astype(np.int64)
    return {"input_ids": random.integers(1000, 30000, mask.shape) * mask, "attention_mask": mask}


def classifier(model: str, size: int = 224, batch: int = 1) -> Workload:
    return Workload(model, floats(batch, 3, size, size))


def detector(model: str, height: int, width: int) -> Workload:
    return Workload(model, floats(1, 3, height, width, name="images"), by_column=True)


def encoder(model: str, lengths: Sequence[int] = (128,)) -> Workload:
    return Workload(model, repeated(lambda random: padded_tokens(random, lengths)))


def ensemble(model: str, rows: int) -> Workload:
    def source(random: Random) -> Feeds:
        # One row over and over would teach the processor its way through the trees.
        while True:
            yield {"X": random.standard_normal((rows, 30), np.float32)}

    return Workload(model, source)


def new_shapes(random: Random) -> Feeds:
    for batch in itertools.count(1):
        for length in random.permutation(range(4, 68)):
            feed = padded_tokens(random, [length] * batch)
            yield feed
            yield feed


def many_shapes(random: Random) -> Feeds:
    """The largest comes first, so that no later run has a reason to need more memory."""
    while True:
        for length in [208, *random.permutation(range(8, 208))]:
            yield padded_tokens(random, [length])


def sentences(random: Random) -> Feeds:
    """Piper draws its noise but scales it to nothing, so that results can be compared."""
    while True:
        length = random.integers(30, 50)
        yield {
            "input": random.integers(1, 100, (1, length)),
            "input_lengths": np.array([length]),
            "scales": np.float32([0, 1, 0]),
        }


def audio_stream(random: Random, rate: int = 16000, batch: int = 1) -> Feeds:
    """silero-vad's 32 ms at a time, with the context that it wants."""
    state = np.zeros((2, batch, 128), np.float32)
    while True:
        audio = random.normal(0, 0.2, (batch, 576 * rate // 16000)).astype(np.float32)
        results = yield {"input": audio, "state": state, "sr": np.array(rate)}
        state = results[1].copy()


def decoding(random: Random) -> Feeds:
    """distilgpt2 reads 16 tokens, and then one at a time up to 128, with its growing cache."""
    names = [f"past.{layer}.{kind}" for layer in range(6) for kind in ("key", "value")]
    while True:
        past = [np.zeros((1, 12, 0, 64), np.float32)] * len(names)
        for start, end in itertools.pairwise([0, *range(16, 129)]):
            positions = np.arange(start, end)
            mask = np.where(np.arange(end) <= positions[:, None], 0, -1e9).astype(np.float32)
            results = yield {
                "tokens": random.integers(50000, size=(1, end - start)),
                "positions": positions[None],
                "mask": mask[None, None],
                **dict(zip(names, past, strict=True)),
            }
            past = [part.copy() for part in results[1:]]


def by_model(*workloads: Workload) -> dict[str, Workload]:
    return {workload.model: workload for workload in workloads}


def with_static(name: str, workload: Workload) -> dict[str, Workload]:
    return {name: workload, f"{name}_static": replace(workload, is_made_static=True)}


SUITES = {
    "headline": by_model(
        detector("yolov5s", 640, 640),
        *map(classifier, ("resnet18", "resnet50", "mobilenet_v2", "mobilenet_v3")),
        classifier("efficientnet_b4", 380),
        classifier("lraspp512", 512),
        *map(encoder, ("minilm", "bert_base")),
    ),
    "general": {
        **by_model(
            *map(classifier, ("densenet121", "shufflenet_v2", "squeezenet", "googlenet")),
            *map(classifier, ("resnext50", "regnet_y", "ghostnet", "preact_resnet50")),
            *map(classifier, ("resnet18_real", "convnext_tiny", "vit_small", "swin_tiny")),
            classifier("mobilevit", 256),
            classifier("unet", 256),
            *map(encoder, ("distilbert", "t5_encoder")),
            Workload("whisper_encoder", floats(1, 80, 3000)),
            classifier("resnet18_batch8", batch=8),
            classifier("mobilenet_v2_batch8", batch=8),
        ),
        "minilm_batch8": encoder("minilm", [128] * 8),
    },
    "dynamic": {
        **with_static("yolov5s_320x320", detector("yolov5s_dynamic", 320, 320)),
        **with_static("yolov5s_384x640", detector("yolov5s_dynamic", 384, 640)),
        **with_static("yolov5s_640x640", detector("yolov5s_dynamic", 640, 640)),
        **with_static("minilm_3x37", encoder("minilm", [37, 5, 20])),
        **with_static("minilm_8x100", encoder("minilm", [100, 81, 64, 50, 37, 30, 22, 9])),
        "minilm_new_shape": Workload("minilm", new_shapes, times_new_shapes=True),
    },
    "sequential": {
        **by_model(
            Workload("piper", sentences),
            Workload("silero_vad", audio_stream, checked_runs=8),
            Workload("distilgpt2", decoding, checked_runs=4),
            Workload("lstm", floats(1, 100, 128)),
            Workload("gru", floats(1, 100, 128)),
        ),
        "lstm_batch16": Workload("lstm", floats(16, 100, 128)),
        **{
            f"{model}_batch{rows}": ensemble(model, rows)
            for model in ("random_forest", "boosted_trees")
            for rows in (1, 2000)
        },
    },
}
WORKLOADS = {name: workload for suite in SUITES.values() for name, workload in suite.items()}

PROBES = {
    "many_shapes": Workload("minilm", many_shapes),
    "large": Workload("large", floats(1, 4096)),
}
"""What only the memory suite runs."""
