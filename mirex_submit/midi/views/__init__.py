"""The views of a whole piece that `fusion` combines. Only "score/instruments" depends on programs or drums."""
