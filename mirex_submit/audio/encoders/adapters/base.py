"""The adapter that the others specialize. It also serves models with remote code that return hidden states."""

from collections.abc import Sequence
from typing import Any

import torch
import transformers

from mirex_submit.datatypes.features import Floats

Layers = dict[str, torch.Tensor]  # each (batch, time, ..., units), or (batch, units) if it has no time axis

_DEFAULT_WINDOW_SECONDS = 10  # for models that take any length; the cost of attention grows with its square


class Adapter:
    """Loads a model and its feature extractor, and presents its hidden states with time as their second axis."""

    # No layer depends on these weights, and checkpoints often lack them.
    unused_weights: tuple[str, ...] = ("masked_spec_embed", "pooler.")

    def __init__(self, source: str, config: dict[str, Any], **hub_options: Any) -> None:
        model, loading_info = self.load_model(
            source, config, weights_only=True, dtype=torch.float32, output_loading_info=True, **hub_options
        )
        self.model = model.get_encoder() if model.config.is_encoder_decoder else model
        self.feature_extractor = transformers.AutoFeatureExtractor.from_pretrained(source, **hub_options)
        self.sample_rate: int = self.feature_extractor.sampling_rate
        encoder_weights = set(self.model.parameters())
        # transformers would initialize these at random, differently in each process.
        self.missing_weights = [
            name
            for name, weights in model.named_parameters()
            if name in loading_info["missing_keys"]
            and weights in encoder_weights
            and not any(part in name for part in self.unused_weights)
        ]

    def load_model(self, source: str, config: dict[str, Any], **options: Any) -> Any:
        """Return what `from_pretrained` returns. `config` is the content of config.json."""
        return transformers.AutoModel.from_pretrained(source, **options)

    def get_fixed_length(self) -> int | None:
        """Return the sample count to which the feature extractor pads and truncates, or None if it does not."""
        return getattr(self.feature_extractor, "n_samples", None)

    def get_max_length(self) -> int:
        return self.get_fixed_length() or _DEFAULT_WINDOW_SECONDS * self.sample_rate

    def prepare_inputs(self, windows: list[Floats]) -> Any:
        return self.feature_extractor(windows, sampling_rate=self.sample_rate, return_tensors="pt")

    def compute_layers(self, inputs: Any) -> Layers:
        hidden_states = self.model(**inputs, output_hidden_states=True).hidden_states
        if not hidden_states or any(state.ndim != 3 for state in hidden_states):
            raise ValueError("the model does not return hidden states of shape (batch, time, units)")
        return name_layers(hidden_states)

    def compute_normalized_layers(self, inputs: Any) -> Layers:
        """Return the hidden states, the last one after the model's final layer normalization.

        Whether `hidden_states[-1]` is normalized depends on the transformers version; `last_hidden_state` always is.
        """
        output = self.model(**inputs, output_hidden_states=True)
        return name_layers([*output.hidden_states[:-1], output.last_hidden_state])


def name_layers(hidden_states: Sequence[torch.Tensor]) -> Layers:
    return {f"layer{index:02}": state for index, state in enumerate(hidden_states)}
