"""Whisper's encoder. Its feature extractor pads every input to `n_samples`, 30 s."""

from typing import Any

from mirex_submit.audio.encoders.adapters.base import Adapter, Layers


class WhisperAdapter(Adapter):
    def compute_layers(self, inputs: Any) -> Layers:
        return self.compute_normalized_layers({"input_features": inputs["input_features"]})
