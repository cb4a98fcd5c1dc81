"""What a block's name says about its origin. A source is a built-in feature set, an encoder, a table or a model."""

from string import digits

from mirex_submit.datatypes.features import get_feature_set

_FEATURE_SETS_WITH_SEVERAL_SOURCES = ("own", "highlevel")


def get_source(block_name: str) -> str:
    """Return, for example, "views", "embedding2" or "own/table1"."""
    depth = 2 if get_feature_set(block_name) in _FEATURE_SETS_WITH_SEVERAL_SOURCES else 1
    return "/".join(block_name.split("/")[:depth])


def get_source_type(name: str) -> str:
    """Return the feature set of a block or source, without an encoder's number."""
    return get_feature_set(name).rstrip(digits)
