"""Decodes MIDI files and extracts their features."""
