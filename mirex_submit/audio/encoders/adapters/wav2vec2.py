"""Models that take a waveform of any length: wav2vec 2.0, HuBERT, WavLM and their relatives."""

from typing import Any

import transformers

from mirex_submit.audio.encoders.adapters.base import Adapter, Layers


class Wav2Vec2Adapter(Adapter):
    def load_model(self, source: str, config: dict[str, Any], **options: Any) -> Any:
        # The optional downsampling module after the encoder would replace last_hidden_state.
        overrides = {"add_adapter": False} if config.get("add_adapter") else {}
        return transformers.AutoModel.from_pretrained(source, **overrides, **options)

    def compute_layers(self, inputs: Any) -> Layers:
        return self.compute_normalized_layers(inputs)
