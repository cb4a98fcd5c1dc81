"""Argument parsing, messages and exit statuses."""
