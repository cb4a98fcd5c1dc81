"""MERT, loaded as transformers' HubertModel. Its remote code returns no hidden states from transformers 5.16 on."""

from typing import Any

import transformers

from mirex_submit.audio.encoders.adapters.wav2vec2 import Wav2Vec2Adapter


class MertAdapter(Wav2Vec2Adapter):
    def load_model(self, source: str, config: dict[str, Any], **options: Any) -> Any:
        fields = {key: value for key, value in config.items() if key not in ("model_type", "auto_map")}
        return transformers.HubertModel.from_pretrained(source, config=transformers.HubertConfig(**fields), **options)
