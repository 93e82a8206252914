"""Export further architectures with seeded weights, by both of PyTorch's exporters.

    python export_general.py OUT_DIR [NAME ...]

Needs timm and onnxscript besides what export.py needs; bench/models.py installs them.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import timm
import torch
import transformers
from export import Export, OneOutput, main, settle
from torch import Tensor, nn
from torchvision import models


class UNet(nn.Module):
    """Four levels, with transposed convolutions on the way up."""

    def __init__(self, widths: Sequence[int] = (16, 32, 64, 128, 256)) -> None:
        super().__init__()
        steps_up = list(zip(widths[:0:-1], widths[-2::-1], strict=True))
        self.down = nn.ModuleList(map(self.block, (3, *widths), widths))
        self.grow = nn.ModuleList(nn.ConvTranspose2d(a, b, 2, 2) for a, b in steps_up)
        self.up = nn.ModuleList(self.block(a, b) for a, b in steps_up)
        self.classify = nn.Conv2d(widths[0], 2, 1)

    @staticmethod
    def block(cin: int, cout: int) -> nn.Module:
        return nn.Sequential(
            nn.Conv2d(cin, cout, 3, padding=1, bias=False), nn.BatchNorm2d(cout), nn.ReLU(),
            nn.Conv2d(cout, cout, 3, padding=1, bias=False), nn.BatchNorm2d(cout), nn.ReLU(),
        )  # fmt: skip

    def forward(self, x: Tensor) -> Tensor:
        levels = [self.down[0](x)]
        for block in self.down[1:]:
            levels.append(block(nn.functional.max_pool2d(levels[-1], 2)))
        y = levels.pop()
        for grow, block in zip(self.grow, self.up, strict=True):
            y = block(torch.cat([levels.pop(), grow(y)], 1))
        return self.classify(y)


class Tagger(nn.Module):
    """Two bidirectional recurrent layers, and a label for each step."""

    def __init__(self, cell: type[nn.RNNBase]) -> None:
        super().__init__()
        self.layers = cell(128, 256, num_layers=2, bidirectional=True, batch_first=True)
        self.classify = nn.Linear(512, 32)

    def forward(self, x: Tensor) -> Tensor:
        return self.classify(self.layers(x)[0])


def individual(model: nn.Module) -> nn.Module:
    """Vary the biases and scales that start out all alike, or the exporters merge or drop them."""
    for weight in model.parameters():
        if (weight == weight.flatten()[0]).all():
            nn.init.normal_(weight, weight.flatten()[0].item(), 0.02)
    return model.eval()


def save(
    model: nn.Module,
    inputs: Mapping[str, Tensor],
    path: Path,
    dynamo: bool,
    axes: dict[int, str] | None = None,
) -> None:
    """`axes` are left open in every input."""
    settings: dict[str, Any] = {"opset_version": 17}
    if dynamo:
        settings = {"opset_version": 20, "external_data": False, "verbose": False}
        if axes:
            settings["dynamic_shapes"] = ((axes,) * len(inputs),)
    elif axes:
        settings["dynamic_axes"] = dict.fromkeys([*inputs, "output"], axes)
    torch.onnx.export(
        model, tuple(inputs.values()), path, input_names=list(inputs), output_names=["output"],
        dynamo=dynamo, **settings,
    )  # fmt: skip


def vision(
    build: Callable[[], nn.Module], size: int = 224, batch: int = 1, dynamo: bool = False
) -> Export:
    def export(path: Path) -> None:
        model = settle(individual(build()), size)
        save(model, {"input": torch.rand(batch, 3, size, size)}, path, dynamo)

    return export


def encoder(build: Callable[[], nn.Module], dynamo: bool = False) -> Export:
    def export(path: Path) -> None:
        tokens = torch.randint(1000, (2, 128))
        inputs = {"input_ids": tokens, "attention_mask": torch.ones_like(tokens)}
        model = individual(OneOutput(build(), "last_hidden_state"))
        save(model, inputs, path, dynamo, {0: "batch", 1: "seq"})

    return export


def whisper_encoder(path: Path) -> None:
    tiny = transformers.WhisperModel(transformers.WhisperConfig(vocab_size=51865))
    model = individual(OneOutput(tiny.encoder, "last_hidden_state"))
    save(model, {"input": torch.rand(1, 80, 3000)}, path, dynamo=True)


def tagger(cell: type[nn.RNNBase]) -> Export:
    def export(path: Path) -> None:
        inputs = {"input": torch.rand(1, 100, 128)}
        save(Tagger(cell).eval(), inputs, path, dynamo=False, axes={0: "batch", 1: "seq"})

    return export


def from_timm(name: str) -> Callable[[], nn.Module]:
    return partial(timm.create_model, name)


SUITE = {
    "densenet121": vision(models.densenet121),
    "shufflenet_v2": vision(models.shufflenet_v2_x1_0),
    "squeezenet": vision(models.squeezenet1_1, dynamo=True),
    "googlenet": vision(partial(models.googlenet, aux_logits=False, init_weights=True)),
    "resnext50": vision(models.resnext50_32x4d),
    "regnet_y": vision(models.regnet_y_800mf, dynamo=True),
    "convnext_tiny": vision(from_timm("convnext_tiny")),
    "unet": vision(UNet, 256),
    "ghostnet": vision(from_timm("ghostnet_100")),
    "mobilevit": vision(from_timm("mobilevit_xs"), 256),
    "preact_resnet50": vision(from_timm("resnetv2_50")),
    "vit_small": vision(from_timm("vit_small_patch16_224"), dynamo=True),
    "swin_tiny": vision(from_timm("swin_tiny_patch4_window7_224")),
    "distilbert": encoder(
        lambda: transformers.DistilBertModel(transformers.DistilBertConfig()), dynamo=True
    ),
    "t5_encoder": encoder(lambda: transformers.T5EncoderModel(transformers.T5Config())),
    "whisper_encoder": whisper_encoder,
    "resnet18_batch8": vision(models.resnet18, batch=8),
    "mobilenet_v2_batch8": vision(models.mobilenet_v2, batch=8, dynamo=True),
    "lstm": tagger(nn.LSTM),
    "gru": tagger(nn.GRU),
}

if __name__ == "__main__":
    main(SUITE)
