"""Exports Whisper-tiny, and distilgpt2 with its key-value cache, into a folder. Needs PyTorch."""

import sys
import warnings
from pathlib import Path

import torch
import transformers


class Whisper(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.model = transformers.WhisperForConditionalGeneration.from_pretrained(
            "openai/whisper-tiny"
        )

    def forward(self, features, tokens):
        return self.model(
            input_features=features,
            decoder_input_ids=tokens,
            decoder_attention_mask=torch.ones_like(tokens),
            use_cache=False,
        ).logits


class CachedGpt(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.model = transformers.GPT2LMHeadModel.from_pretrained(
            "distilbert/distilgpt2", attn_implementation="eager"
        )

    def forward(self, tokens, positions, mask, past):
        cache = transformers.DynamicCache()
        for layer in range(self.model.config.n_layer):
            cache.update(past[layer, 0], past[layer, 1], layer)
        result = self.model(
            tokens, position_ids=positions, attention_mask=mask, past_key_values=cache
        )
        layers = result.past_key_values.layers
        return result.logits, torch.stack(
            [torch.stack([layer.keys, layer.values]) for layer in layers]
        )


def export(model, inputs, outputs, axes, path):
    unfinished = path.with_suffix(".part")
    torch.onnx.export(
        model.eval(), tuple(inputs.values()), unfinished, input_names=list(inputs),
        output_names=outputs, dynamic_axes=axes, opset_version=17, dynamo=False,
    )  # fmt: skip
    unfinished.replace(path)


if __name__ == "__main__":
    warnings.filterwarnings("ignore")
    folder = Path(sys.argv[1])
    tokens = torch.ones(1, 3, dtype=torch.long)
    inputs = {"features": torch.zeros(1, 80, 3000), "tokens": tokens}
    export(Whisper(), inputs, ["logits"], {"tokens": {1: "seq"}}, folder / "whisper_tiny.onnx")
    inputs = {
        "tokens": tokens,
        "positions": tokens + 1,
        "mask": torch.zeros(1, 1, 3, 5),
        "past": torch.zeros(6, 2, 1, 12, 2, 64),
    }
    axes = {
        "tokens": {1: "seq"},
        "positions": {1: "seq"},
        "mask": {2: "seq", 3: "total"},
        "past": {4: "past"},
    }
    export(CachedGpt(), inputs, ["logits", "present"], axes, folder / "distilgpt2.onnx")
