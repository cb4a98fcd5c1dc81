"""From an audio file to its description."""
