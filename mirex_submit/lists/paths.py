"""Resolves the paths of a list to files."""

import os
import re
from collections.abc import Callable, Sequence
from functools import cache
from itertools import islice
from urllib.parse import unquote

from mirex_submit.datatypes.clips import Clip
from mirex_submit.errors import UsageError, format_count, log_warning
from mirex_submit.lists.delimited import strip_single_quotes
from mirex_submit.lists.directories import walk_files
from mirex_submit.lists.media_types import get_media_type_by_extension
from mirex_submit.lists.name_matching import PathIndex, get_unique_match, normalize_nfc
from mirex_submit.lists.options import ListOptions
from mirex_submit.paths import StrPath, normalize_path, resolve_path

MAX_PATH_LENGTH = 4096
MAX_SEARCHED_FILE_COUNT = 100_000  # without --root: the working directory may be a home directory

_SAMPLE_SIZE = 200
_FILE_URI_PREFIX = re.compile(r"file:(//(localhost)?)?(?=/)", re.IGNORECASE)
_URL_PREFIX = re.compile(r"(?!file:)[a-z][a-z0-9+]+://", re.IGNORECASE)
# A path that needs no decoding, expansion or normalization.
_PLAIN_PATH = re.compile(r"/?[^/%\\:.'~][^/%\\:]*(?:/[^/%\\.][^/%\\]*)*")


class PathResolver:
    """Resolves the paths of one list, relative to `root`, or else to the working directory or the list's directory."""

    def __init__(self, options: ListOptions, list_path: StrPath | None = None) -> None:
        self._options = options
        self._list_directory: Callable[[str], dict[str, str]] = cache(_list_directory_by_nfc_name)
        base_directories = [resolve_path(options.root or ".")]
        if os.path.isfile(base_directories[0]):
            raise UsageError(f"--root {options.root} is a file. Specify the directory that paths are relative to.")
        if not options.root and list_path is not None and os.path.isfile(path := resolve_path(list_path)):
            base_directories += [os.path.dirname(path), os.path.dirname(os.path.realpath(path))]
        self._base_directories = list(dict.fromkeys(base_directories))

    def is_file(self, raw_path: str) -> bool:
        return is_valid_path(raw_path) and any(
            os.path.isfile(self._resolve(raw_path, base)) for base in self._base_directories
        )

    def resolve_clips(self, clips: Sequence[Clip]) -> list[Clip]:
        """Return the clips with `path` set from `raw_path`. One base directory applies to the whole list."""
        relative_clips = [clip for clip in clips if _is_relative(clip)]
        base = self._select_base_directory(relative_clips)
        clips = [
            clip if clip.waveform else Clip._make((clip.raw_path, self._resolve(clip.raw_path, base), *clip[2:]))
            for clip in clips
        ]
        return self._search_missing_files(clips) if relative_clips and self._options.requires_files else clips

    def build_file_index(self) -> PathIndex:
        """Return an index of the media files under the base directories. Without --root, large ones are skipped."""
        max_count = None if self._options.root else MAX_SEARCHED_FILE_COUNT
        file_lists = (list(islice(walk_files(base), max_count)) for base in self._base_directories)
        return PathIndex(
            path
            for paths in file_lists
            if len(paths) != max_count
            for path in paths
            if get_media_type_by_extension(path)
        )

    def _select_base_directory(self, relative_clips: Sequence[Clip]) -> str:
        bases = self._base_directories
        if len(bases) == 1:
            return bases[0]
        file_counts = dict.fromkeys(bases, 0)
        for clip in {clip.raw_path: clip for clip in relative_clips}.values():
            paths = {base: path for base in bases if os.path.isfile(path := self._resolve(clip.raw_path, base))}
            self._reject_different_files(clip, paths)
            for base in paths:
                file_counts[base] += 1
        # If the music is offline, the cache may identify the directory, or a link or mount point that led to the music.
        sample = [clip.raw_path for clip in _sample_clips(relative_clips)]
        first_components = list({raw_path.partition("/")[0] for raw_path in sample} - {".", ".."})
        for raw_paths, predicate in ((sample, self._options.is_cached), (first_components, os.path.lexists)):
            if not any(file_counts.values()):
                file_counts = {base: sum(predicate(self._resolve(raw, base)) for raw in raw_paths) for base in bases}
        return max(bases, key=file_counts.__getitem__)

    @staticmethod
    def _reject_different_files(clip: Clip, paths_by_base: dict[str, str]) -> None:
        candidates = list(paths_by_base.items())
        for base, path in candidates[1:]:
            first_base, first_path = candidates[0]
            if not os.path.samefile(first_path, path):
                raise UsageError(
                    f"{clip.source_location}: the relative path '{clip.raw_path}' is ambiguous: {first_path} and "
                    f"{path} are different files. Specify --root {first_base} or --root {base}."
                )

    def _search_missing_files(self, clips: list[Clip]) -> list[Clip]:
        """Look files up by name if most of the relative paths are missing. A few missing files remain missing."""
        sample = _sample_clips([clip for clip in clips if _is_relative(clip)])
        for predicate in (os.path.isfile, self._options.is_cached):
            if 2 * sum(predicate(clip.path) for clip in sample) >= len(sample):
                return clips
        file_index = self.build_file_index()
        if not file_index.paths:
            return clips
        matched_clips = {}
        for clip_index, clip in enumerate(clips):
            if _is_relative(clip) and not os.path.isfile(clip.path) and (path := self._search_file(clip, file_index)):
                matched_clips[clip_index] = clip._replace(path=path)
        if example := next(iter(matched_clips.values()), None):
            log_warning(
                f"found {format_count(len({clip.path for clip in matched_clips.values()}), 'file')} by name, such as "
                f"{example.path} for '{example.raw_path}' ({example.source_location})."
            )
        return [matched_clips.get(clip_index, clip) for clip_index, clip in enumerate(clips)]

    def _search_file(self, clip: Clip, file_index: PathIndex) -> str | None:
        name = strip_single_quotes(clip.raw_path)
        matches = file_index.find_matches(name)
        if not matches and "%" in name:
            matches = file_index.find_matches(unquote(name))
        if "/" in name and not self._options.root:  # a deeper directory of that name may hold another collection
            matches = [path for path in matches if os.path.dirname(path) == os.path.dirname(clip.path)]
        remedy = "Write each path in full, or point --root to a directory that contains only one of them."
        return get_unique_match(clip, matches, remedy)

    def _resolve(self, raw_path: str, base: str) -> str:
        """Return the path as written if it exists, and otherwise without quotes and URI encoding."""
        if _PLAIN_PATH.fullmatch(raw_path):
            path = raw_path if raw_path[0] == "/" else f"{base.rstrip('/')}/{raw_path}"
            if path.isascii():
                return path
        if uri_prefix := _FILE_URI_PREFIX.match(raw_path):
            raw_path = raw_path[uri_prefix.end() :]
        path = self._join(raw_path, base)
        if ("%" not in raw_path and not raw_path.startswith("'")) or (os.path.lexists(path) and not uri_prefix):
            return path
        unquoted_path = strip_single_quotes(raw_path)
        decoded_path = self._join(unquote(unquoted_path, errors="surrogateescape").replace("\0", "%00"), base)
        if os.path.lexists(decoded_path) or (uri_prefix and not os.path.lexists(path)):
            return decoded_path
        return self._join(unquoted_path, base)

    def _join(self, raw_path: str, base: str) -> str:
        if raw_path.startswith("~") and not os.path.lexists(f"{base}/{raw_path}"):
            raw_path = os.path.expanduser(raw_path)
        path = raw_path if raw_path.startswith("/") else f"{base}/{raw_path}"
        if "\\" in raw_path and not os.path.lexists(path):
            path = path.replace("\\", "/")
        path = normalize_path(path)
        return path if path.isascii() or os.path.lexists(path) else self._match_unicode_form(path)

    def _match_unicode_form(self, path: str) -> str:
        """Return the path with each component in the normalization form (NFC or NFD) that the file system has."""
        prefix = ""
        for name in path.split("/")[1:]:
            stored_name = name if name.isascii() else self._list_directory(prefix or "/").get(normalize_nfc(name), name)
            prefix = f"{prefix}/{stored_name}"
        return prefix


def require_existing_files(clips: Sequence[Clip], options: ListOptions) -> None:
    """Raise one error that names the cause, instead of one per clip, if no clip exists or is cached."""
    if not clips or any(clip.waveform or os.path.exists(clip.path) for clip in clips):
        return
    if any(options.is_cached(clip.path) for clip in clips):
        return
    clip = clips[0]
    message = f"{clip.source_location}: '{clip.raw_path}' does not exist"
    if clip.path != clip.raw_path:
        message += f" (resolved to {clip.path})"
    if len(clips) > 1:
        message += f", nor does any other of the {len(clips):,} listed files"
    raise UsageError(f"{message}. {_suggest_missing_file_remedy(clip, options)}")


def _suggest_missing_file_remedy(clip: Clip, options: ListOptions) -> str:
    if is_url(clip.raw_path):
        return "URLs are not supported: download the files, and list their paths."
    if options.root and not os.path.isdir(resolve_path(options.root)):
        return f"The directory --root {options.root} does not exist."
    file_index = PathResolver(options).build_file_index()
    example = f" It has files such as {next(iter(file_index.paths))}." if options.root and file_index.paths else ""
    if same_names := file_index.find_matches(os.path.basename(clip.path)):
        return (
            f"A file of that name is at {same_names[0]}. Correct the directories in the list, or the value of --root."
        )
    if not get_media_type_by_extension(clip.path):
        return (
            "If another column has the paths or ids, select it with --columns path=NAME. An id is the stem of a file "
            f"under --root.{example}"
        )
    if not _is_relative(clip):
        return "Check that the drive is mounted, or correct the paths in the list."
    if options.root:
        return f"No file of that name is under --root {options.root}.{example}"
    return "Specify the directory that the paths are relative to with --root."


def is_valid_path(raw_path: str) -> bool:
    return 0 < len(raw_path) <= MAX_PATH_LENGTH and "\0" not in raw_path


def is_url(raw_path: str) -> bool:
    return _URL_PREFIX.match(raw_path) is not None


def _is_relative(clip: Clip) -> bool:
    return not (clip.waveform or clip.raw_path.startswith(("/", "~/")) or _FILE_URI_PREFIX.match(clip.raw_path))


def _sample_clips(clips: Sequence[Clip]) -> Sequence[Clip]:
    return clips[:: len(clips) // _SAMPLE_SIZE + 1]


def _list_directory_by_nfc_name(directory: str) -> dict[str, str]:
    try:
        return {normalize_nfc(name): name for name in os.listdir(directory)}
    except OSError:
        return {}
