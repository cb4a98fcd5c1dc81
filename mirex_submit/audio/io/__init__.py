"""Decoding audio files into preprocessed segments."""

# Part of every audio cache key. Increment it when any file gives different samples, warnings, metadata or properties.
DECODER_VERSION = 2
