"""Scoring prediction files from any system."""
