"""Kerf as an `onnx.backend` backend. This module needs the onnx package."""

from collections.abc import Mapping, Sequence
from typing import Any

import onnx
from onnx.backend.base import Backend, BackendRep, namedtupledict

from kerf._error import Error
from kerf._model import PipelineSource
from kerf._session import InferenceSession


class KerfRep(BackendRep):
    """A prepared model."""

    def __init__(self, session: InferenceSession) -> None:
        self.session = session

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Takes the inputs by name, in order, or alone if there is only one."""
        names = [arg.name for arg in self.session.get_inputs()]
        if not isinstance(inputs, Mapping):
            values = inputs if isinstance(inputs, list | tuple) else [inputs]
            if len(values) != len(names):
                raise Error(f"{len(values)} inputs are given for {names}", "invalid_input")
            inputs = dict(zip(names, values, strict=True))
        outputs = namedtupledict("Outputs", [arg.name for arg in self.session.get_outputs()])
        return tuple.__new__(outputs, self.session.run(None, inputs))


class KerfBackend(Backend):
    """The module has its methods as functions too."""

    @classmethod
    def supports_device(cls, device: str) -> bool:
        """Only "CPU" is supported."""
        return device.partition(":")[0] == "CPU"

    @classmethod
    def prepare(cls, model: PipelineSource, device: str = "CPU", **kwargs: Any) -> KerfRep:
        """Opens a session with the default options. Other keywords are ignored."""
        if not cls.supports_device(device):
            raise Error(f"the device is {device!r}; give 'CPU'")
        return KerfRep(InferenceSession(model))

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Sequence[Any] | None = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        """Runs the node in `opset_version`, or else in the newest version of its domain."""
        declared = [
            [onnx.ValueInfoProto(name=name) for name in dict.fromkeys(names) if name]
            for names in (node.input, node.output)
        ]
        newest = (
            onnx.defs.onnx_ml_opset_version() if node.domain else onnx.defs.onnx_opset_version()
        )
        opset = onnx.helper.make_opsetid(node.domain, kwargs.get("opset_version", newest))
        graph = onnx.helper.make_graph([node], "node", declared[0], declared[1])
        if not isinstance(inputs, Mapping):
            inputs = dict(zip(filter(None, node.input), inputs, strict=False))
        return cls.prepare(onnx.helper.make_model(graph, opset_imports=[opset]), device).run(inputs)


is_compatible = KerfBackend.is_compatible
prepare = KerfBackend.prepare
run_model = KerfBackend.run_model
run_node = KerfBackend.run_node
supports_device = KerfBackend.supports_device
