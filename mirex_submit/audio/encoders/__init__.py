"""Pretrained audio encoders. Only `adapters` imports torch and transformers, and only in worker processes."""
