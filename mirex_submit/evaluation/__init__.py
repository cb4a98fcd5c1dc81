"""Metrics, significance tests and reports for the predictions of one or more systems."""
