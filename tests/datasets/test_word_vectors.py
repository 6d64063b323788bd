import gzip

import numpy as np
import pytest

from symtime_jax.core.errors import InputError
from symtime_jax.datasets.word_vectors import read_word_vectors
from tests.helpers import assert_same_arrays

# In binary, 1.5e-19 holds the byte of a space and 6e-33 that of a line break.
VECTORS = {"été": [1.5, -2.0], "New": [1.5e-19, 6.6e-33], "ran": [0.0, 0.25]}
TEXT = ("3 2\n" + "".join(f"{word} {x} {y} \n" for word, (x, y) in VECTORS.items())).encode()
BINARY = b"3 2\n" + b"".join(f"{w} ".encode() + np.array(v, "<f4").tobytes() + b"\n" for w, v in VECTORS.items())
FILES = {
    "a.vec": TEXT,
    "windows.txt": b"\xef\xbb\xbf" + TEXT.replace(b"\n", b"\r\n") + b"\r\n",
    "tabs.txt": TEXT.replace(b" ", b"\t"),
    "a.bin": BINARY,
    "a.vec.gz": gzip.compress(TEXT),
    "A.BIN.GZ": gzip.compress(BINARY),
}


@pytest.mark.parametrize("name", FILES)
def test_only_the_wanted_words_are_kept(tmp_path, name):
    (tmp_path / name).write_bytes(FILES[name])
    expected = {word: np.float32(VECTORS[word]) for word in ("été", "New")}
    assert_same_arrays(read_word_vectors(tmp_path / name, {"été", "New", "absent"}), expected)


def test_a_word_with_a_space_is_not_taken_for_its_first_half(tmp_path):
    (tmp_path / "a.vec").write_text("2 2\nNew York 7 7\nNew 1 2\n")
    assert read_word_vectors(tmp_path / "a.vec", {"New"})["New"].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("glove.txt", TEXT.partition(b"\n")[2], "first line like"),
        ("cut.bin", BINARY[:-5], "2 entries"),
        ("short.vec", TEXT.replace(b" 0.25", b""), "entry 3 is not 2 numbers"),
        ("nan.vec", TEXT.replace(b"0.25", b"nan"), "entry 3 is not 2 numbers"),
        ("binary.vec", BINARY, "named .bin"),
        ("wide.vec", b"1 99999\n", "99,999 dimensions"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_names_the_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_word_vectors(tmp_path / name, set(VECTORS))
