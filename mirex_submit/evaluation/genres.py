"""The class hierarchy of MIREX's genre task. Does not import numpy."""

from collections.abc import Mapping, Sequence

# MIREX's ten genres, in lowercase without punctuation.
_PARENT_BY_GENRE = {
    "blues": "jazz and blues",
    "jazz": "jazz and blues",
    "baroque": "classical music",
    "classical": "classical music",
    "romantic": "classical music",
    "rock": "rock and metal",
    "metal": "rock and metal",
    "country": None,
    "electronica": None,
    "hiphop": None,
}
_GENRE_BY_ALIAS = {
    "countrywestern": "country",
    "hardrockmetal": "metal",
    "raphiphop": "hiphop",
    "hiphoprap": "hiphop",
    "edance": "electronica",
    "rockroll": "rock",
}


def get_mirex_genre_hierarchy(class_names: Sequence[str]) -> Mapping[str, Sequence[str]] | None:
    """Return each class's ancestors if every class is one of MIREX's genres and at least two are siblings."""
    keys = {name: "".join(filter(str.isalnum, name.casefold())) for name in class_names}
    genres = {name: _GENRE_BY_ALIAS.get(key, key) for name, key in keys.items()}
    if not set(genres.values()) <= set(_PARENT_BY_GENRE):
        return None
    hierarchy = {name: [parent] if (parent := _PARENT_BY_GENRE[genre]) else [] for name, genre in genres.items()}
    parents = [parent for ancestors in hierarchy.values() for parent in ancestors]
    return hierarchy if len(set(parents)) < len(parents) else None
