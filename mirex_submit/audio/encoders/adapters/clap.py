"""CLAP's audio tower: its stages, and its projection into the space that it shares with text."""

from typing import Any

import torch
import transformers

from mirex_submit.audio.encoders.adapters.base import Adapter, Layers, name_layers
from mirex_submit.datatypes.features import Floats


class ClapAdapter(Adapter):
    def load_model(self, source: str, config: dict[str, Any], **options: Any) -> Any:
        if config.get("architectures") == ["ClapAudioModel"]:
            return transformers.ClapAudioModel.from_pretrained(source, **options)
        if config["model_type"] == "clap":  # which sets the tower's projection size from its own
            options["config"] = transformers.ClapConfig.from_dict(config).audio_config
        return transformers.ClapAudioModelWithProjection.from_pretrained(source, **options)

    def get_fixed_length(self) -> int:
        return int(self.feature_extractor.nb_max_samples)

    def prepare_inputs(self, windows: list[Floats]) -> Any:
        # The projection averages over the whole input, so a short one is repeated and not padded with zeros.
        inputs = self.feature_extractor(
            windows,
            sampling_rate=self.sample_rate,
            padding="repeat",
            truncation="fusion" if self.model.config.enable_fusion else "rand_trunc",  # also selects the mel filters
            return_tensors="pt",
        )
        inputs["is_longer"] = torch.zeros_like(inputs["is_longer"])  # with fusion, the extractor sets one at random
        return inputs

    def compute_layers(self, inputs: Any) -> Layers:
        output = self.model(**inputs, output_hidden_states=True)
        # A state is an image (batch, units, height, width) of consecutive strips of the spectrogram, one under another.
        strip_count = self.model.config.spec_size // self.model.config.num_mel_bins
        layers = name_layers(
            [
                state.unflatten(2, (strip_count, -1)).permute(0, 2, 4, 3, 1).flatten(1, 2)
                for state in output.hidden_states
            ]
        )
        return layers | ({"projection": output.audio_embeds} if "audio_embeds" in output else {})
