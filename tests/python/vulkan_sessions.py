"""Running small models on the Vulkan provider, under the validation layer."""

import kerf
from graphs import assert_agree

VULKAN = ("vulkan", {"validate": True, "keep_small_pieces": True})


def providers_of(partition):
    return [piece["provider"] for piece in partition["pieces"]]


def strict_session(model, options=None, **own):
    options = options or kerf.SessionOptions(1)
    options.strict_providers = True
    return kerf.InferenceSession(model, options, [(VULKAN[0], VULKAN[1] | own)])


def check_on_vulkan(graph, *outputs, compare=assert_agree):
    """Vulkan takes every node as it is written, and agrees with the CPU."""
    model = graph.model(*outputs)
    partition = kerf.info(model, providers=[VULKAN])["partition"]
    assert not partition["declined"], partition["declined"]
    assert providers_of(partition) == ["VulkanExecutionProvider"]
    plain = kerf.SessionOptions(1, kerf.GraphOptimizationLevel.ORT_DISABLE_ALL)
    expected = kerf.InferenceSession(model, plain).run(None, graph.feed)
    actual = strict_session(model, plain).run(None, graph.feed)
    for name, wanted, got in zip(outputs, expected, actual, strict=True):
        try:
            compare([wanted], [got])
        except AssertionError as error:
            error.add_note(f"in the output {name}")
            raise
