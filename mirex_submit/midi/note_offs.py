"""Pairs note-ons with note-offs on a channel where some note-offs are missing.

symusic gives each note-off to the earliest sounding note of its pitch. After one missing note-off, every later note of
that pitch would therefore last until the note-off of its successor.
"""

import numpy as np

from mirex_submit.datatypes.features import Bools, Ints

_END_OF_TIME = 1 << 62


def repair_durations(onsets: Ints, ends: Ints, pitches: Ints, is_unreleased: Bools, stop_times: Ints) -> Ints:
    """Return the (note_count,) durations in ticks, given symusic's pairing.

    A note without a note-off ends at the next note-on or note-off of its pitch, or at the next of `stop_times`, whose
    maximum is the end of the track. Pitches that have all their note-offs keep their durations.
    """
    durations = ends - onsets
    stop_times = np.sort(stop_times)
    for pitch in set(pitches[is_unreleased].tolist()):
        indices = np.flatnonzero(pitches == pitch)
        indices = indices[np.argsort(onsets[indices], kind="stable")]
        note_ons, note_offs = onsets[indices], np.sort(ends[indices][~is_unreleased[indices]])
        next_events = _find_next_times(note_ons, np.sort(np.concatenate([note_ons, note_offs])))
        repaired_ends = np.minimum(next_events, _find_next_times(note_ons, stop_times)).clip(max=stop_times[-1])
        repaired_ends[_match_note_offs(note_ons, note_offs)] = note_offs
        durations[indices] = repaired_ends - note_ons
    return durations


def _match_note_offs(note_ons: Ints, note_offs: Ints) -> Ints:
    """Return for each note-off the index of the latest earlier note-on that keeps the pairs in order."""
    ranks = np.arange(len(note_offs))
    # The number of notes without a note-off before each pair. It cannot be negative, and cannot decrease.
    max_skip_counts = np.maximum(np.searchsorted(note_ons, note_offs) - 1 - ranks, 0)
    return np.asarray(ranks + np.minimum.accumulate(max_skip_counts[::-1])[::-1])


def _find_next_times(times: Ints, sorted_event_times: Ints) -> Ints:
    return np.asarray(np.append(sorted_event_times, _END_OF_TIME)[np.searchsorted(sorted_event_times, times, "right")])
