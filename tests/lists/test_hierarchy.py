import pytest

from mirex_submit.errors import UsageError
from mirex_submit.lists.hierarchy import read_hierarchy


@pytest.mark.parametrize("delimiter", ["\t", ",", ";"])
def test_hierarchy(write_file, delimiter):
    lines = "My tree\nlabel|parent\nmetal|loud|popular\npunk|Loud\n\nrock|rock\ncountry|\n".replace("|", delimiter)
    assert read_hierarchy(write_file("tree.txt", lines, "utf-16")) == {
        "metal": ("loud", "popular"),
        "punk": ("loud", "popular"),
        "rock": ("rock",),
        "country": (),
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [("a\tb\na\tc\n", ":2: 'a' has the parent 'c', but 'b'"), ("a\tb\nb\ta\n", "cycle"), ("a b\n", "no parent labels")],
)
def test_invalid_hierarchies(write_file, content, message):
    with pytest.raises(UsageError, match=message):
        read_hierarchy(write_file("tree.txt", content))
