"""Running a model, with ONNX Runtime's interface."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from kerf import _core
from kerf._arrays import Feed, by_name, to_python, to_tensors
from kerf._error import name_list
from kerf._model import NodeArg, PipelineSource, open_pipeline, to_node_args
from kerf._options import Providers, RunOptions, SessionOptions, to_core_options


@dataclass(frozen=True)
class ModelMetadata:
    producer_name: str
    graph_name: str
    domain: str
    description: str
    version: int
    custom_metadata_map: dict[str, str]


class InferenceSession:
    """A model or a pipeline, compiled to run. Any number of threads may run it at once."""

    def __init__(
        self,
        path_or_bytes: PipelineSource,
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
    ) -> None:
        """Takes a model in any form that `kerf.load` does, a split's folder, file or stages."""
        self._pipeline = open_pipeline(path_or_bytes)
        self._session = _core.Session(self._pipeline, to_core_options(sess_options, providers))
        self._inputs = by_name(self._pipeline.inputs())
        self._output_names = [info.name for info in self._pipeline.outputs()]
        for warning in self._session.warnings():
            warnings.warn(warning, stacklevel=2)

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Feed,
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        """Computes the named tensors, which may be any of the model's, or else its outputs.

        Contiguous arrays are read in place, the results are not copied, and the GIL is released.
        """
        names = name_list("output_names", output_names) if output_names else self._output_names
        results = self._session.run(to_tensors(input_feed, self._inputs), names)
        return [to_python(result) for result in results]

    def get_inputs(self) -> list[NodeArg]:
        return to_node_args(self._pipeline.inputs())

    def get_outputs(self) -> list[NodeArg]:
        return to_node_args(self._pipeline.outputs())

    def get_providers(self) -> list[str]:
        return self._session.providers()

    def get_modelmeta(self) -> ModelMetadata:
        info = self._pipeline.stages()[0].info()
        return ModelMetadata(
            info.producer_name,
            info.graph_name,
            info.domain,
            info.description,
            info.version,
            info.metadata,
        )


def get_available_providers() -> list[str]:
    return _core.available_providers()
