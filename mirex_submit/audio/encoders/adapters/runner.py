"""Running a Hugging Face model through its adapter, on a GPU if there is one."""

import os
import warnings
from collections.abc import Iterator

import torch
import transformers

from mirex_submit.audio.encoders.adapters.base import Adapter
from mirex_submit.audio.encoders.adapters.registry import select_adapter
from mirex_submit.audio.encoders.encoder import EncoderLoader
from mirex_submit.audio.encoders.errors import FUNCTION_REMEDY, format_exception
from mirex_submit.audio.encoders.pooling import Moments, build_moments
from mirex_submit.audio.encoders.reference import LEGACY_VERSION
from mirex_submit.audio.encoders.windows import Window, split_legacy_windows, split_windows
from mirex_submit.datatypes.clips import Waveform
from mirex_submit.datatypes.features import Floats
from mirex_submit.errors import ClipError, UsageError

_GPU_BATCH_SIZE = 8
_PROCESS_OVERHEAD_BYTES = 1 << 30  # torch itself and the activations
_GPU_MEMORY_MESSAGE = (
    "the GPU has too little free memory for this encoder. To use the CPU, set CUDA_VISIBLE_DEVICES to ''."
)


class HuggingFaceEncoder:
    code_digest = ""

    def __init__(self, loader: EncoderLoader) -> None:
        torch.set_num_threads(1)  # processes run in parallel, and no value may depend on --jobs
        self._adapter = _load_adapter(loader)
        self._is_legacy = loader.reference.version == LEGACY_VERSION
        self._device = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
        self._batch_size = 1 if self._device == "cpu" else _GPU_BATCH_SIZE  # one CPU core gains nothing from batches
        self.sample_rate: int | None = self._adapter.sample_rate
        try:
            self._adapter.model.to(self._device).eval()
        except torch.OutOfMemoryError:
            raise UsageError(_GPU_MEMORY_MESSAGE) from None

    @property
    def max_process_count(self) -> int:
        """1 on a GPU, else as many copies of the model as fit in three quarters of the memory."""
        if self._device != "cpu":
            return 1
        memory_bytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        process_bytes = self._adapter.model.get_memory_footprint() + _PROCESS_OVERHEAD_BYTES
        return max(1, int(0.75 * memory_bytes / process_bytes))

    def compute_moments(self, segment: Waveform) -> Iterator[Moments]:
        # A batch holds windows of one segment only, so that not even rounding depends on the other clips.
        split = split_legacy_windows if self._is_legacy else split_windows
        is_fixed_length = self._adapter.get_fixed_length() is not None
        windows = split(*segment, self._adapter.get_max_length(), is_fixed_length=is_fixed_length)
        while windows:
            batch = windows[: self._batch_size]
            try:
                batch_moments = self._run_batch(batch)
            except torch.OutOfMemoryError:
                if len(batch) == 1:
                    raise UsageError(_GPU_MEMORY_MESSAGE) from None
                self._batch_size = len(batch) // 2
                continue
            except Exception as error:  # transformers has no exception class of its own
                raise ClipError(f"the model raised {format_exception(error)}") from error
            yield from batch_moments
            windows = windows[len(batch) :]

    def _run_batch(self, windows: list[Window]) -> list[Moments]:
        inputs = self._adapter.prepare_inputs([window.samples for window in windows]).to(self._device)
        # TF32 keeps only 10 bits, and a model trained on one device may classify on another.
        with torch.inference_mode(), torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False):
            layers = self._adapter.compute_layers(inputs)
            return [
                {name: self._compute_window_moments(states[index], window) for name, states in layers.items()}
                for index, window in enumerate(windows)
            ]

    def _compute_window_moments(self, states: torch.Tensor, window: Window) -> Floats:
        """Pool (time, ..., units) over the window's pooled part and any other axes, such as frequency."""
        if states.ndim == 1:
            return build_moments(window.stop_fraction - window.start_fraction, states.cpu().numpy())
        start, stop = (round(fraction * len(states)) for fraction in (window.start_fraction, window.stop_fraction))
        frames = states[start : max(stop, start + 1)].flatten(0, -2)
        means = frames.mean(dim=0)
        variances = (frames - means).square_().mean(dim=0)  # several times faster on a CPU than torch.var_mean
        return build_moments(len(frames), means.cpu().numpy(), variances.cpu().numpy())


def _load_adapter(loader: EncoderLoader) -> Adapter:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    source = loader.reference.source
    revision = None if os.path.isabs(source) else loader.reference.revision
    try:
        config, _ = transformers.PretrainedConfig.get_config_dict(source, revision=revision)
        adapter_class = select_adapter(config, loader.reference.version)
        with warnings.catch_warnings(action="ignore"):  # such as AST's about its own mel filters, from every process
            hub_options = {"revision": revision, "trust_remote_code": loader.trust_remote_code}
            adapter = adapter_class(source, config, **hub_options) if adapter_class else None
    except Exception as error:  # transformers has no exception class of its own
        if "trust_remote_code" in str(error) and not loader.trust_remote_code:
            raise UsageError(f"--embedding {source} contains code. Read it, then add --trust-remote-code.") from error
        raise UsageError(
            f"--embedding {source} cannot be loaded: {format_exception(error)}. {FUNCTION_REMEDY}"
        ) from error
    if not adapter:
        cause = f"model_type {config['model_type']!r}" if "model_type" in config else "no config.json with a model_type"
        raise UsageError(f"--embedding {source} is not supported: it has {cause}. {FUNCTION_REMEDY}")
    if missing := adapter.missing_weights:
        raise UsageError(
            f"--embedding {source} is missing {len(missing)} of its encoder's weights, such as {missing[0]}. Use a "
            "complete checkpoint."
        )
    return adapter
