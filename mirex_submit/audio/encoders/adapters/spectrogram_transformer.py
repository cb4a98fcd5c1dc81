"""The Audio Spectrogram Transformer (AST), and MAEST, which has the same architecture and its own feature extractor."""

from typing import Any

from mirex_submit.audio.encoders.adapters.base import Adapter, Layers

_FRAME_LENGTH, _HOP_LENGTH = 400, 160  # constants in AST's feature extractor; MAEST's has a hop_length attribute
_SPECIAL_TOKEN_COUNT = 2  # the class and distillation tokens


class SpectrogramTransformerAdapter(Adapter):
    def get_fixed_length(self) -> int:
        hop_length = getattr(self.feature_extractor, "hop_length", _HOP_LENGTH)
        return int((self.feature_extractor.max_length - 1) * hop_length + _FRAME_LENGTH)

    def compute_layers(self, inputs: Any) -> Layers:
        config = self.model.config
        band_count = (config.num_mel_bins - config.patch_size) // config.frequency_stride + 1
        # The patches are ordered by frequency, then time.
        return {
            name: state[:, _SPECIAL_TOKEN_COUNT:].unflatten(1, (band_count, -1)).transpose(1, 2)
            for name, state in self.compute_normalized_layers({"input_values": inputs["input_values"]}).items()
        }
