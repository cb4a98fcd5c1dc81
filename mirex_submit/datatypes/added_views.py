"""The audio views that `fusion` reads and `export` writes in addition to the feature set "views2".

Each is a feature set of its own, so a new line changes no feature set that a saved model or a cache depends on.
"""

# By block name, such as "views/brightness": the view's "module:function" in audio/views, and its description.
ADDED_VIEWS: dict[str, tuple[str, str]] = {}

ADDED_VIEW_SETS = {block_name.replace("/", "_"): (block_name,) for block_name in ADDED_VIEWS}
