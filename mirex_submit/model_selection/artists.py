"""Normalization of artist and group names, wherever they come from: metadata, a groups file or a column."""

import re
import unicodedata

# What rippers and players write for an unknown artist, after normalization.
_PLACEHOLDER = re.compile(
    r"(unknown|various|variousartists?|unknownartists?|artistunknown|noartist|artist|va|na|none|null|untitled"
    r"|anonymous|anon|traditional|soundtrack|compilation|originalsoundtrack"
    r"|artisteinconnu|interpreteinconnu|artistesdivers|artistesvaries|multiinterpretes"
    r"|unbekannt|unbekannterinterpret|unbekannterkunstler|verschiedeneinterpreten|diverseinterpreten"
    r"|desconocido|artistadesconocido|interpretedesconocido|variosartistas|varios"
    r"|desconhecido|artistadesconhecido|artistasconosciuto|artistivari|aavv)|[-?_. ]*"
)
_GUEST_SUFFIX = re.compile(r"[\s(\[]+(feat|ft|featuring)\b.*", re.IGNORECASE)
_ARTICLE = re.compile(r"^the\s+|,\s*the$")
_NUMBER_SEPARATOR = re.compile(r"(?<=\d)[\W_]+(?=\d)")
_DIACRITICS = re.compile("[\u0300-\u036f]")
_ARTIST_SEPARATOR = re.compile(
    r"\s*[;/,&×]\s*|\s+(?:and|with|vs\.?|versus|x|meets|\+)\s+|[\s(\[]+(?:feat|ft|featuring)\b\.?|\(with\s",
    re.IGNORECASE,
)
# "Name & His Orchestra" is one artist, and "His Orchestra" is none.
_ACCOMPANIMENT = re.compile(
    r"(his|her|their)\s|(the\s+)?(orchestra|band|friends|choir|chorus|jr\.?|sr\.?)$", re.IGNORECASE
)


def to_comparison_key(name: str) -> str:
    """Return `name` without case, accents, spaces, punctuation, "The" and featured guests.

    Merging two artists is the safer error. Separators between digits are kept, since "1-12" and "11-2" are identifiers.
    """
    text = _DIACRITICS.sub("", unicodedata.normalize("NFKD", name)).casefold().strip()
    text = _ARTICLE.sub("", _GUEST_SUFFIX.sub("", text)).replace("&", "and")
    return "-".join(map(_remove_punctuation, _NUMBER_SEPARATOR.split(text))) or text


def is_placeholder(name: str) -> bool:
    """Return whether a metadata value, such as "Unknown Artist", names nobody."""
    return _PLACEHOLDER.fullmatch(to_comparison_key(name)) is not None


def split_artists(credit: str) -> list[str]:
    """Return the artists that a credit such as "A & B feat. C" may name, in order."""
    names = (name.strip(" ()[]") for name in _ARTIST_SEPARATOR.split(credit))
    return [name for name in names if not is_placeholder(name) and not _ACCOMPANIMENT.match(name)]


def _remove_punctuation(text: str) -> str:
    """Keep letters, numbers and marks. In many scripts the marks are vowels."""
    return "".join(character for character in text if unicodedata.category(character)[0] in "LNM")
