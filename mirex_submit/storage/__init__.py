"""The feature cache, model files, the results directory and backups of replaced files."""
