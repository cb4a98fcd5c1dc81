"""Backups of files that an output replaces, unless this program wrote their current content.

A prediction file looks the same as a ground-truth list, so the digest of each output is recorded in the user's state
directory. If that record is missing, the cost is an unnecessary backup, never a loss.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from platformdirs import user_state_dir

from mirex_submit.atomic_io import is_stream, stage_file
from mirex_submit.errors import LOGGER, NOTICE
from mirex_submit.paths import StrPath, resolve_path
from mirex_submit.storage.digest_index import compute_file_state, get_shard_path


@contextmanager
def stage_output(path: StrPath) -> Iterator[str]:
    """Like `stage_file`, but content of `path` that came from elsewhere is moved to `path`.bak.

    Nest the blocks of several outputs to write all or none.
    """
    path = resolve_path(path)
    with stage_file(path) as staging_path:
        yield staging_path
        old_digest, new_digest = _compute_digest(path), _compute_digest(staging_path)
        # Identical content is not recorded: it may be the user's ground truth, as when every prediction is correct.
        if is_stream(path) or new_digest in (None, old_digest):
            return
        target_path = os.path.realpath(path)
        record_path = Path(get_shard_path(os.path.join(user_state_dir("mirex-submit"), "outputs"), target_path))
        recorded_digest = ""
        with suppress(OSError):
            recorded_digest = record_path.read_text("latin-1")
        if os.path.isfile(path) and os.path.getsize(path) and old_digest != recorded_digest:
            candidates = (f"{path}.bak{number if number > 1 else ''}" for number in count(1))
            backup_path = next(candidate for candidate in candidates if not os.path.lexists(candidate))
            shutil.move(target_path, backup_path)
            LOGGER.log(NOTICE, f"{path} was not an unmodified earlier output. Its content is kept in {backup_path}")
        with suppress(OSError):
            record_path.parent.mkdir(parents=True, exist_ok=True)
            record_path.write_text(str(new_digest), "latin-1")


def _compute_digest(path: str) -> str | None:
    state = compute_file_state(path)
    return state.digest if state else None
