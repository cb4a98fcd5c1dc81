"""Hugging Face models: one adapter per architecture family. Importing these modules imports torch and transformers."""
