"""The public functions: they validate their arguments and lists, then call the pipeline. They do not import numpy."""
