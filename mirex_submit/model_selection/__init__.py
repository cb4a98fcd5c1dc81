"""Folds, splits, groups, recordings and leakage."""

FINGERPRINT_VERSION = 3  # of the "fingerprint" feature set of audio and MIDI, for the cache key
