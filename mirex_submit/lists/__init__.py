"""Readers of lists and feature tables, and writers of predictions. Reading a list does not import numpy or pandas."""
