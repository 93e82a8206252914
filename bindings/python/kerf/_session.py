"""Running a model, with ONNX Runtime's interface."""

import copy
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from kerf import _core
from kerf._arrays import Feed, by_name, to_python, to_tensors
from kerf._binding import IOBinding, OrtValue
from kerf._error import Error, name_list, whole_number
from kerf._model import (
    NodeArg,
    PipelineSource,
    open_pipeline,
    path_or_pipeline,
    to_node_args,
    trust_for,
)
from kerf._options import (
    Providers,
    RunOptions,
    SessionOptions,
    to_core_options,
    to_stop_options,
    with_options,
)
from kerf._paths import is_path
from kerf._stream import Results, results_of


@dataclass(frozen=True)
class ModelMetadata:
    """What a model, or a pipeline's first stage, says about itself."""

    producer_name: str
    graph_name: str
    domain: str
    description: str
    version: int
    custom_metadata_map: dict[str, str]


def open_session(
    model: PipelineSource, options: SessionOptions | None, providers: Providers | None = None
) -> _core.Session:
    """A file is left for the session to read, so that its profile has that too."""
    return _core.Session(path_or_pipeline(model), to_core_options(options, providers))


def open_as_trusted(model: PipelineSource, options: SessionOptions | None) -> _core.Pipeline:
    """Opens it with the digest and the keys of the options, as a session would."""
    if not isinstance(options, SessionOptions):
        return open_pipeline(model)
    key = options.key if is_path(model) else None  # What is open has been decrypted.
    return open_pipeline(model, trust_for(model, options.sha256, options.public_key, key))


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
        providers = with_options(providers, provider_options)
        self._session = open_session(path_or_bytes, sess_options, providers)
        self._options = copy.copy(sess_options) or SessionOptions()
        self._pipeline = self._session.model()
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
        inputs = to_tensors(input_feed, self._inputs)
        stop = () if run_options is None else to_stop_options(run_options)
        return list(map(to_python, self._session.run(inputs, names, *stop)))

    def run_stream(
        self,
        output_names: Sequence[str] | None,
        input_feeds: Iterable[Feed],
        *,
        concurrent_runs: int = 0,
    ) -> Results:
        """Yields what `run` would return for each feed, in order, with the stages overlapped.

        Up to `concurrent_runs` go on at once, and that many feeds are read ahead; 0 lets Kerf
        choose, and 1 reads none ahead. They are copied, so the iterable may reuse its arrays. An
        error is raised in its turn, and ends the stream, as closing or dropping the generator does.
        """
        if isinstance(input_feeds, Mapping | str) or not isinstance(input_feeds, Iterable):
            kind = type(input_feeds).__name__
            raise Error(f"the feeds are a {kind}; give a list or a generator of dicts of arrays")
        return results_of(
            self._session,
            (to_tensors(feed, self._inputs) for feed in input_feeds),
            name_list("output_names", output_names) if output_names else self._output_names,
            whole_number("concurrent_runs", concurrent_runs),
        )

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        """As `run`, with each input and result in an OrtValue."""
        results = self.run(output_names, input_dict_ort_values, run_options)
        return [OrtValue(result) for result in results]

    def io_binding(self) -> IOBinding:
        """An empty binding, for `run_with_iobinding`."""
        return IOBinding(self)

    def run_with_iobinding(
        self, iobinding: IOBinding, run_options: RunOptions | None = None
    ) -> None:
        """Runs on the bound inputs, and leaves the results with the binding."""
        if not isinstance(iobinding, IOBinding):
            raise Error(f"the binding is a {type(iobinding).__name__}; get one from io_binding()")
        iobinding._run(self, run_options)

    def end_profiling(self) -> str:
        """Writes the trace, and returns its path: "" if profiling is off or has ended."""
        return self._session.end_profiling()

    def get_session_options(self) -> SessionOptions:
        """A copy of those that the session was made with."""
        return copy.copy(self._options)

    def get_inputs(self) -> list[NodeArg]:
        """Those that a run must be given."""
        return to_node_args(self._pipeline.inputs())

    def get_outputs(self) -> list[NodeArg]:
        """In the order in which `run` returns them."""
        return to_node_args(self._pipeline.outputs())

    def get_providers(self) -> list[str]:
        """Those in use, in order of preference. The CPU is the last."""
        return self._session.providers()

    def get_modelmeta(self) -> ModelMetadata:
        """The model's description and metadata."""
        info = self._pipeline.stages()[0].info()
        return ModelMetadata(
            info.producer_name,
            info.graph_name,
            info.domain,
            info.description,
            info.version,
            info.metadata,
        )


def get_device() -> str:
    """Where inputs and results are, whichever provider runs."""
    return "CPU"


def get_available_providers() -> list[str]:
    """Those in this build, the CPU first. Their devices may still be missing."""
    return _core.available_providers()
