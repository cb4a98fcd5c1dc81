"""Multiclass lists, in the layouts that editors and spreadsheets save."""

import os

import pytest

from mirex_submit.errors import UsageError
from mirex_submit.lists import text
from mirex_submit.lists.clips import read_clips
from mirex_submit.lists.options import ListOptions

EXPECTED_PAIRS = [("Café, live/a b.wav", "forró"), ("b.mp3", "rock"), ("c.wav", "rock")]
TSV_CONTENT = "".join(f"{path}\t{label}\n" for path, label in EXPECTED_PAIRS)
CSV_CONTENT = "".join(f'"{path}",{label}\n' for path, label in EXPECTED_PAIRS)


def read_pairs(source, labels="required", **options):
    return [(clip.raw_path, clip.label) for clip in read_clips(source, ListOptions(**options), labels=labels)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "windows-1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends(write_file, encoding, line_end):
    assert read_pairs(write_file("list.txt", TSV_CONTENT.replace("\n", line_end), encoding)) == EXPECTED_PAIRS


CONTENT_BY_LAYOUT = {
    "commas": CSV_CONTENT,
    "semicolons": TSV_CONTENT.replace("\t", ";"),
    "spaces after commas": CSV_CONTENT.replace('",', '" , ').replace('Café, live/a b.wav" ,', 'Café, live/a b.wav",'),
    "tabs turned to spaces": TSV_CONTENT.replace("\t", "    "),
    "header": "File name\tGenre\n" + TSV_CONTENT,
    "German header": "Datei;Stil\n" + TSV_CONTENT.replace("\t", ";"),
    "title": "Training set, audio\n\npath,label\n" + CSV_CONTENT,
    "title over tabs": "Training set, audio\n" + TSV_CONTENT,
    "title that names a column": "Audio\npath\tlabel\n" + TSV_CONTENT,
    "Excel's separator line": "sep=,\n" + CSV_CONTENT,
    "blank rows": ",\n" + CSV_CONTENT.replace("\n", "\n,\n \n"),
    "stray spaces and tabs": TSV_CONTENT.replace("\t", " \t ").replace("\n", "\xa0\t\t\n"),
    "two tabs": TSV_CONTENT.replace("\t", "\t\t"),
    "indented": TSV_CONTENT.replace("\nb", "\n\tb"),
    "comments": "# made today\n" + TSV_CONTENT + "# old.wav\trock\n",
    "no last line end": TSV_CONTENT.strip(),
    "concatenated files": "path\tlabel\n" + TSV_CONTENT.replace("\nb", "\n\ufeffpath\tlabel\nb"),
    "pandas' index": ",path,label\n"
    + "".join(f"{index},{line}\n" for index, line in enumerate(CSV_CONTENT.splitlines())),
    "label first": "label;path\n" + "".join(f"{label};{path}\n" for path, label in EXPECTED_PAIRS),
    "wider table": "path,label,notes\n" + CSV_CONTENT.replace("\n", ',"two\nlines"\n'),
    "a long cell": "path,label,lyrics\n" + CSV_CONTENT.replace("\n", ',"' + "la, la\n" * 20_000 + '"\n', 1),
    "titles that start with #": "title\tpath\tlabel\n# a comment\n"
    + "".join(f"#{index} Hit\t{line}\n" for index, line in enumerate(TSV_CONTENT.splitlines())),
    "a line commented out": TSV_CONTENT + "#old.wav\trock\n",
    "stray quotes": "path\ttitle\tlabel\n"
    + TSV_CONTENT.replace("v\t", 'v\t"Heroes\t', 1).replace("3\t", "3\tx\t").replace("c.wav", 'c.wav\t12"'),
    "ditto marks": "path\tlabel\tyear\n" + TSV_CONTENT.replace("\n", '\t"\n'),
    "R's row names": '"path"\t"label"\n'
    + "".join(f'"{index}"\t"{path}"\t"{label}"\n' for index, (path, label) in enumerate(EXPECTED_PAIRS, 1)),
    "Markdown": "| path | label |\n|---|:---|\n" + "".join(f"| {path} | {label} |\n" for path, label in EXPECTED_PAIRS),
    "bare names beside the paths": "filename\tpath\tlabel\n"
    + "".join(f"x.wav\t{line}\n" for line in TSV_CONTENT.splitlines()),
    "single quotes": "".join(f"'{path}';'{label}'\n" for path, label in EXPECTED_PAIRS),
    "decomposed label": TSV_CONTENT.replace("ó", "o\u0301"),
}


@pytest.mark.parametrize("layout", CONTENT_BY_LAYOUT)
def test_layouts_give_the_same_clips(write_file, layout):
    write_file("old.wav"), write_file(EXPECTED_PAIRS[0][0])
    assert read_pairs(write_file("list.txt", CONTENT_BY_LAYOUT[layout])) == EXPECTED_PAIRS
    assert read_pairs("list.txt", "ignored") == [(path, None) for path, _ in EXPECTED_PAIRS]


@pytest.mark.parametrize(
    "paths",
    [
        ["Crosby, Stills/a.wav", "Crosby, Stills/b.wav"],
        ["a; b.wav", "a.mp3, remix.wav", "c|d.wav"],
        ['"Heroes" (live).wav', '12" mix.wav', "#1 hit.mp3", "'=.wav"],
        ["[playlist] mix.wav", "{x}.wav", "<3.wav"],
        ["missing", "also missing", "#NAME?"],
        ["missing.xyz", "b.wav"],
        ["My Song.mp3.bak", "b.wav"],
        ["x/My Song", "x/b.wav"],
        ["東京/夜.flac", "line\u2028break.wav"],
    ],
)
def test_a_list_of_bare_paths_is_read_verbatim(write_file, paths):
    assert read_pairs(write_file("list.txt", "\n".join(paths)), "ignored") == [(path, None) for path in paths]


@pytest.mark.parametrize("first", ["missing.wav", "missing.xyz", "clips/missing", "missing with spaces"])
def test_a_missing_first_file_is_not_a_header(write_file, first):
    write_file("b.wav")
    assert read_pairs(write_file("list.txt", f"{first}\trock\nb.wav\trock\n")) == [(first, "rock"), ("b.wav", "rock")]


def test_a_test_list_may_have_its_existing_paths_last(write_file):
    assert read_pairs(write_file("list.csv", f"rock,{write_file('a.wav')}\n"), "ignored") == [("a.wav", None)]


def test_files_without_extensions(write_file):
    write_file("x, y"), write_file("z")
    assert read_pairs(write_file("list.csv", '"x, y",rock\nz,pop\n')) == [("x, y", "rock"), ("z", "pop")]
    assert read_pairs(write_file("list.txt", "x, y\nz\n"), "ignored") == [("x, y", None), ("z", None)]


def test_a_skipped_title_line_is_reported(write_file, caplog):
    read_pairs(write_file("list.txt", "My list\n" + TSV_CONTENT))
    assert "line 1 ('My list')" in caplog.text


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["Rock"] + ["rock"] * 5, {"rock"}),
        (["hip hop"] + ["Hip-Hop"] * 5, {"Hip-Hop"}),
        (["Cluster 1"] + ["Cluster_1"] * 3, {"Cluster_1"}),
        (["R & B"] + ["R&B"] * 3, {"R&B"}),
        (["level-1"] + ["level1"] * 3, {"level-1", "level1"}),
        (["NA"] * 3 + ["EU"] * 4, {"NA", "EU"}),
        (["C"] * 5 + ["c"] * 4, {"C", "c"}),
        (["F#"] * 9 + ["f#"], {"F#", "f#"}),
        (["Rock"] * 5 + ["rock"] * 4, {"Rock", "rock"}),
        (["1"] * 5 + ["-1", "1-2", "12"], {"1", "-1", "1-2", "12"}),
        (["Bach", "Bach, C. P. E."], {"Bach", "Bach, C. P. E."}),
    ],
)
def test_label_variants(labels, expected, caplog):
    assert {
        label for _, label in read_pairs([(f"{index}.wav", label) for index, label in enumerate(labels)])
    } == expected
    assert ("merged the labels" in caplog.text) == (expected != set(labels))


def test_repeated_lines(write_file):
    write_file("list.txt", "a.wav\trock\n./a.wav\trock\nb/a.wav\tpop\n")
    assert read_pairs("list.txt") == [("a.wav", "rock"), ("b/a.wav", "pop")]
    assert [path for path, _ in read_pairs("list.txt", "ignored")] == ["a.wav", "./a.wav", "b/a.wav"]


def test_labels_of_a_test_list_are_never_read(write_file):
    assert read_pairs(write_file("list.txt", "a.wav\trock\tpop\na.wav\tjazz\n"), "ignored") == [("a.wav", None)] * 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            "a.wav\trock\n\n./a.wav\tpop\n",
            r"list.txt:3: './a.wav' has the label 'pop', but 'rock' at list.txt:1.*--target-type",
        ),
        ("a.wav\trock\nb.wav\trock\tpop\n", "list.txt:2: 'b.wav' has several values: rock, pop.*--target-type"),
        ("a.wav\trock\nb.wav\tpop\nc.wav\trock; pop\n", "list.txt:3: 'rock; pop' is several labels"),
        ("a.wav\t['rock' 'live']\nb.wav\t['pop']\n", "list.txt:1: .* is the collection .*--target-type"),
        ("Song,Quadrant\nMT1,Q3\n", "table of ids, select their column with --columns path=NAME"),
        ("a.wav\trock;live\nb.wav\trock;slow\n", "list.txt:1: 'rock;live' is several labels"),
        ("a.wav\trock\nb.wav\trock\nc.wav\trock\nd.wav\trock, pop\n", "list.txt:4: 'rock, pop' is several"),
        ("a.wav\trock\nb.wav\trock\nc.wav\trock\nd.wav\tNA\n", "list.txt:4: 'NA' marks a missing value"),
        ("a.wav\trock\nb.wav\t#N/A\n", "list.txt:2: '#N/A' marks a missing value"),
        (b"mirex-submit.mdl\1\0\0\0", "is a model"),
        ("path,label\na.wav,rock\nb.wav,rock,pop\n", "list.txt:3: 3 cells under a header of 2"),
        ("a.wav\trock\nb.wav\n", "list.txt:2: no label after 'b.wav'. Put a tab"),
        ("a.wav\nb.wav\n", "check the order of the arguments, or use --label-from folder"),
        ("a.wav\trock\n\tpop\n", "list.txt:2: no path in column 1"),
        ("path,genre,mood\na.wav,rock,sad\n", "any of 'genre', 'mood'. Select one with --columns label=NAME"),
        ("path,label,split\na.wav,x,train\nb.wav,x,tset\n", "list.txt:3: invalid split 'tset'"),
        ("path,label,split\na.wav,x,train\na.wav,x,test\n", "list.txt:3: 'a.wav' has the split 'test', but 'train'"),
        ("path\tlabel\n", "lists no clips"),
        (" \n\n", "lists no clips"),
        (b"", "is empty"),
        (b"PK\3\4....", "is a workbook"),
        (b"\1\0\2\3" * 9, "is not a text file"),
        (b"RIFF....WAVEfmt ", "is a music file"),
    ],
)
def test_errors_give_location_cause_and_remedy(write_file, content, message):
    with pytest.raises(UsageError, match=message):
        read_pairs(write_file("list.txt", content))


def test_a_missing_list():
    with pytest.raises(UsageError, match=r"cannot read list\.txt: No such file"):
        read_pairs("list.txt")


def test_a_pipe_is_read_as_a_list():
    reader, writer = os.pipe()
    with open(writer, "wb") as stream:
        stream.write(TSV_CONTENT.encode())
    assert read_pairs(f"/dev/fd/{reader}") == EXPECTED_PAIRS
    os.close(reader)


def test_limits(write_file):
    with pytest.raises(UsageError, match="more than 2,000,000 lines"):
        read_pairs(write_file("long.txt", "a\n" * (text.MAX_LINE_COUNT + 1)))
    with pytest.raises(UsageError, match="a line of more than 4,000,000 characters"):
        read_pairs(write_file("wide.txt", "," * (text.MAX_LINE_LENGTH + 1)))
    os.truncate(write_file("large.txt"), text.MAX_LIST_BYTES + 1)
    with pytest.raises(UsageError, match="larger than 512 MiB"):
        read_pairs("large.txt")


WIDE_TABLE = "id,Song,mood,style,by\n1,a.wav,sad,rock,Björk\n2,b.wav,glad,pop,björk\n"


@pytest.mark.parametrize(
    "columns", ["path=Song,label=style,group=by", "label=STYLE, group=By", "path=2,label=4,group=5"]
)
def test_columns(write_file, columns):
    clips = read_clips(write_file("wide.csv", WIDE_TABLE), ListOptions(columns=columns), labels="required")
    assert [(clip.raw_path, clip.label, clip.group) for clip in clips] == [
        ("a.wav", "rock", "Björk"),
        ("b.wav", "pop", "björk"),
    ]
    assert read_pairs(write_file("plain.txt", "c.wav\n"), "ignored", columns=columns) == [("c.wav", None)]
    assert read_pairs(write_file("plain.txt", TSV_CONTENT), columns=columns) == EXPECTED_PAIRS


def test_headers_that_tools_write(write_file):
    assert read_pairs(write_file("pandas.csv", "0,1\na.wav,0\nb.wav,1\n")) == [("a.wav", "0"), ("b.wav", "1")]
    assert read_pairs(write_file("powershell.txt", "\nFullName\n--------\na.wav\n"), "ignored") == [("a.wav", None)]


def test_an_alternative_label_column_is_reported(write_file, caplog):
    with pytest.raises(UsageError, match="has no column 'mood'"):
        read_pairs(write_file("list.csv", "path,genre\na.wav,rock\n"), columns="label=mood")
    assert read_pairs(write_file("library.csv", "path,label,genre\na.wav,EMI,rock\n")) == [("a.wav", "EMI")]
    assert "using the column 'label' as the label, not 'genre'" in caplog.text


def test_a_column_of_artists_gives_groups_unless_it_is_the_label(write_file):
    def read_group(content):
        return read_clips(write_file("list.csv", content), ListOptions(), labels="required")[0].group

    assert (read_group("path,genre,Artist\na.wav,rock,Can\n"), read_group("path,artist\na.wav,Can\n")) == ("Can", None)


@pytest.mark.parametrize("columns", ["label=mood", "target=mood", ["path=path", "label=mood"]])
def test_selecting_the_label_keeps_the_artist_column(write_file, columns):
    write_file("list.csv", "path,genre,mood,artist\na.wav,rock,sad,Can\n")
    (clip,) = read_clips("list.csv", ListOptions(columns=columns), labels="required")
    assert (clip.label, clip.group) == ("sad", "Can")


@pytest.mark.parametrize(("name", "columns"), [("split", None), ("Subset", None), ("part", "split=part")])
def test_split_column(write_file, name, columns):
    cells = ["train", "Training", "validation", "valid", "val", "dev", "TEST"]
    write_file("list.csv", f"path,{name},style\n" + "".join(f"{cell}.wav,{cell},rock\n" for cell in cells))
    clips = read_clips("list.csv", ListOptions(columns=columns), labels="required")
    assert [clip.subset for clip in clips] == ["train"] * 2 + ["validation"] * 4 + ["test"]
    assert {clip.label for clip in clips} == {"rock"}


def test_split_column_of_fold_numbers_is_reported(write_file, caplog):
    (clip,) = read_clips(write_file("list.csv", "path,split,label\na.wav,3,rock\n"), ListOptions(), labels="required")
    assert clip.subset is None
    assert "ignored the column 'split'" in caplog.text


@pytest.mark.parametrize(
    ("labels", "is_accepted"),
    [(range(99), True), (range(100), False), ([0.5, 1.5], True), ([index / 10 for index in range(20)], False)],
)
def test_many_numeric_labels_are_rejected(labels, is_accepted):
    pairs = [(f"{label}.wav", str(label)) for label in labels]
    if is_accepted:
        assert read_pairs(pairs) == pairs
    else:
        with pytest.raises(UsageError, match=r"distinct numbers .* --target-type regression"):
            read_pairs(pairs)


@pytest.mark.parametrize(
    ("content", "format_name"),
    [
        ('{"file_name": "a.wav", "label": "rock"}\n', "JSON"),
        ('\ufeff[\n  {\n    "path": "a.wav"\n  }\n]', "JSON"),
        ('["a.wav", "b.wav"]', "JSON"),
        ('<?xml version="1.0"?>\n<plist/>', "XML"),
        ('<ASX version="3.0">\n<entry/></ASX>', "XML"),
        ("<!DOCTYPE html>\n<html>", "HTML"),
        ("[playlist]\r\nFile1=a.wav\r\n", "PLS"),
        ('REM GENRE Rock\nFILE "a.wav" WAVE\n  TRACK 01 AUDIO\n', "cue sheet"),
        ("% features\n@RELATION music\n", "ARFF"),
        ("---\n- path: a.wav\n", "YAML"),
        (b"PAR1\x15\4", "Parquet"),
        (b"\x1f\x8b\x08", "compressed"),
        (b"\x80\x04\x95", "pickle"),
    ],
)
def test_unsupported_formats_are_named(write_file, content, format_name):
    with pytest.raises(UsageError, match=f"list.txt is [a-z ]*{format_name}.*not supported"):
        read_pairs(write_file("list.txt", content), "ignored")


@pytest.mark.parametrize("encodings", [("utf-8", "windows-1252"), ("windows-1252", "utf-8"), ("utf-8-sig", "latin-1")])
def test_mixed_encodings_are_rejected(write_file, encodings):
    content = b"".join(f"{encoding}.wav\tForró\n".encode(encoding) for encoding in encodings)
    with pytest.raises(UsageError, match=r"mixes encodings: line \d is UTF-8, and line \d is not"):
        read_pairs(write_file("list.txt", content))


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ("label=genre", "has no column 'genre'.*id, Song, mood, style, by"),
        ("label=style,group=artist", "has no column 'artist'"),
        ("label=style,group=9", "has no column '9'"),
        ("label=Song", "column 2 has the paths"),
        ("tag=style", "invalid value 'tag=style'"),
    ],
)
def test_invalid_columns(write_file, columns, message):
    with pytest.raises(UsageError, match=message):
        read_pairs(write_file("wide.csv", WIDE_TABLE), columns=columns)


def test_groups_are_not_read_as_labels(write_file):
    with pytest.raises(UsageError, match="no label after"):
        read_pairs(write_file("list.csv", "path,artist\na.wav,X\n"), columns="group=artist")


def test_one_music_file_is_a_list_of_one(write_file):
    assert read_pairs(write_file("song", b"MThd\0\0\0\6"), "ignored") == [("song", None)]
    with pytest.raises(UsageError, match="is a music file, but a list is expected"):
        read_pairs("song")
