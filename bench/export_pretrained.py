"""Export models with their published weights, which are downloaded from the Hugging Face Hub.

    python export_pretrained.py OUT_DIR [NAME ...]

Needs what export_general.py needs.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

import timm
import torch
import transformers
from export import main
from torch import Tensor, nn


class Whisper(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.model = transformers.WhisperForConditionalGeneration.from_pretrained(
            "openai/whisper-tiny"
        )

    def forward(self, features: Tensor, tokens: Tensor) -> Tensor:
        return self.model(
            input_features=features,
            decoder_input_ids=tokens,
            decoder_attention_mask=torch.ones_like(tokens),
            use_cache=False,
        ).logits


class CachedGpt(nn.Module):
    """Takes and returns each layer's keys and values as tensors of their own."""

    def __init__(self) -> None:
        super().__init__()
        self.model = transformers.GPT2LMHeadModel.from_pretrained(
            "distilbert/distilgpt2", attn_implementation="eager"
        )

    def forward(
        self, tokens: Tensor, positions: Tensor, mask: Tensor, *past: Tensor
    ) -> tuple[Tensor, ...]:
        cache = transformers.DynamicCache()
        for layer, (keys, values) in enumerate(zip(past[::2], past[1::2], strict=True)):
            cache.update(keys, values, layer)
        result = self.model(
            tokens, position_ids=positions, attention_mask=mask, past_key_values=cache
        )
        layers = result.past_key_values.layers
        return result.logits, *(part for layer in layers for part in (layer.keys, layer.values))


def save(
    model: nn.Module,
    inputs: Mapping[str, Tensor],
    outputs: Sequence[str],
    axes: Mapping[str, dict[int, str]],
    path: Path,
) -> None:
    torch.onnx.export(
        model.eval(), tuple(inputs.values()), path, input_names=list(inputs),
        output_names=outputs, dynamic_axes=axes, opset_version=17, dynamo=False,
    )  # fmt: skip


def resnet18(path: Path) -> None:
    model = timm.create_model("resnet18.a1_in1k", pretrained=True)
    save(model, {"input": torch.zeros(1, 3, 224, 224)}, ["output"], {}, path)


def whisper(path: Path) -> None:
    inputs = {"features": torch.zeros(1, 80, 3000), "tokens": torch.ones(1, 3, dtype=torch.long)}
    save(Whisper(), inputs, ["logits"], {"tokens": {1: "seq"}}, path)


def distilgpt2(path: Path) -> None:
    parts = [f"{layer}.{kind}" for layer in range(6) for kind in ("key", "value")]
    tokens = torch.ones(1, 3, dtype=torch.long)
    inputs = {"tokens": tokens, "positions": tokens + 1, "mask": torch.zeros(1, 1, 3, 5)}
    axes = {"tokens": {1: "seq"}, "positions": {1: "seq"}, "mask": {2: "seq", 3: "total"}}
    for part in parts:
        inputs[f"past.{part}"] = torch.zeros(1, 12, 2, 64)
        axes[f"past.{part}"] = {2: "past"}
    save(CachedGpt(), inputs, ["logits", *(f"present.{part}" for part in parts)], axes, path)


if __name__ == "__main__":
    main({"resnet18_real": resnet18, "distilgpt2": distilgpt2, "whisper_tiny": whisper})
