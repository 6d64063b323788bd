"""The registry, and fetching from a copy of the authors' repositories on loopback."""

import collections
import functools
import gzip
import http.server
import json
import re
import shutil
import zipfile

import pytest

from symtime_jax.datasets import downloads
from symtime_jax.datasets.registry import DATA_SETS
from tests.buckets.emulators import serving
from tests.helpers import STORIES, json_lines


@pytest.fixture
def site(tmp_path, monkeypatch):
    """Gives the place on this machine at which a URL is served."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("SYMTIME_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.delenv("SYMTIME_DATA_DIR", raising=False)
    monkeypatch.setattr(downloads, "_RETRIES", 0)

    def place(url):
        (path := tmp_path / "site" / url.removeprefix("https://")).parent.mkdir(parents=True, exist_ok=True)
        return path

    with serving(functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "site")) as port:
        monkeypatch.setenv("SYMTIME_DATA_MIRROR", f"http://127.0.0.1:{port}")
        yield place


def publish_uds_time(folder, annotations, treebank):
    """The records, taken apart again into Decomp's raw annotations and the treebank's CoNLL-U."""
    nodes = collections.defaultdict(dict)
    with zipfile.ZipFile(treebank, "w") as archive:
        for split in ("train", "dev"):
            sentences = {}
            for row in reversed(
                list(map(json.loads, gzip.decompress((folder / f"{split}.jsonl.gz").read_bytes()).splitlines()))
            ):
                sentence = row["id"].partition("-semantics")[0]
                sentences[int(sentence.rpartition("-")[2])] = row["tokens"]
                values = {f"time-annotator-{n}": label for n, label in enumerate(reversed(row["durations"]))}
                nodes[sentence][row["id"]] = {
                    "time": {"duration": {"value": values, "confidence": dict.fromkeys(values, 3)}}
                }
            words = (enumerate(sentences.get(number + 1, ["Unlabelled"]), 1) for number in range(max(sentences)))
            blocks = ("".join(f"{place}\t{word}\t_\n" for place, word in each) + "\n" for each in words)
            archive.writestr(f"UD_English-EWT-r1.4/en-ud-{split}.conllu", "".join(blocks))
    with zipfile.ZipFile(annotations, "w") as archive:
        archive.writestr("time.json", json.dumps({"metadata": {}, "data": nodes}))


def publish(file, corpora, site):
    if file.path == "uds_time":
        publish_uds_time(corpora / file.path, *map(site, file.urls))
    elif file.path == "tempeval3":
        for url in file.urls:
            shutil.copyfile(corpora.joinpath(file.path, *url.split("/")[-2:]), site(url))
    else:
        shutil.copyfile(corpora / file.path, site(file.urls[0]))


def test_every_public_set_is_fetched_prepared_and_checked(symtime, site, corpora, tmp_path):
    def present():
        listed = map(json.loads, symtime("data", "list", "--json", "--data-dir", tmp_path / "data").out.splitlines())
        return {each["name"] for each in listed if each["present"]}

    public = {name: each for name, each in DATA_SETS.items() if all(file.urls for file in each.files)}
    for file in {file for each in public.values() for file in each.files}:
        publish(file, corpora, site)
    assert present() == {"everyday", "implicit", "passages", "plain"}
    outcome = symtime("data", "get", *public, "--data-dir", tmp_path / "data")
    assert (outcome.code, present()) == (0, set(public)), outcome.err
    assert "Prepare it" in symtime("data", "get", "timeset", "--data-dir", tmp_path / "data").err
    assert DATA_SETS["matres"].rows("test", tmp_path / "data") == DATA_SETS["matres"].rows("test", corpora)


def test_with_no_data_folder_commands_say_how_to_get_a_set_and_then_find_it(symtime, site, corpora):
    command = "--predictions", corpora / "tracie/predictions/symtime/10.txt"
    for name in ("tracie:test", "tracie/iid/tracie_test.txt"):
        assert "Run `symtime data get tracie`" in symtime("evaluate", name, *command).err
    for file in DATA_SETS["tracie"].files:
        publish(file, corpora, site)
    assert symtime("data", "get", "TRACIE").code == 0
    assert "82.48" in symtime("evaluate", "tracie:test", *command).out


def test_a_download_that_broke_off_goes_on_with_the_files_that_it_lacks(symtime, site, corpora, tmp_path):
    for file in DATA_SETS["matres"].files:
        publish(file, corpora, site)
    *earlier, last = map(site, DATA_SETS["matres"].files[-1].urls)
    hidden = last.rename(tmp_path / "hidden")
    first = symtime("data", "get", "matres")
    assert first.code == 1 and "tempeval3 (about 4.2 MB)" in first.err
    hidden.rename(last)
    for path in earlier:
        path.unlink()
    assert symtime("data", "get", "matres").code == 0
    assert not list((tmp_path / "cache/downloads").iterdir())


def test_a_missing_or_changed_file_is_named_and_nothing_is_kept(symtime, site, tmp_path):
    def refusal(name):
        outcome = symtime("data", "get", name, "--data-dir", tmp_path / "data")
        assert outcome.code == 1
        return outcome.err

    file = DATA_SETS["tracie"].files[0]
    assert "could not be downloaded (404" in refusal("tracie")
    for url in (*file.urls, *DATA_SETS["uds_time"].files[0].urls):
        site(url).write_text("<html>Sign in</html>")
    assert "checksum differs. Nothing was kept" in refusal("tracie")
    assert "cannot be unpacked" in refusal("uds_time")
    assert not [path for path in (tmp_path / "data").rglob("*") if path.is_file()]
    (tmp_path / "data" / file.path).write_text("mine")
    assert "checksum differs. Remove it" in refusal("tracie")
    assert (tmp_path / "data" / file.path).read_text() == "mine"
    assert "There is no data set 'tracy'" in refusal("tracy")


@pytest.mark.parametrize(
    ("name", "message"), [("everyday", "as in everyday:all_train"), ("everyday:test", "Use one of: train_starts")]
)
def test_a_set_needs_one_of_its_splits(symtime, name, message):
    assert message in symtime("evaluate", name).err


@pytest.mark.parametrize(("name", "sizes"), [("everyday", [1015, 147]), ("implicit", [4356, 762])])
def test_our_own_sets_have_their_sizes_and_no_story_in_both_splits(name, sizes):
    train, dev = (DATA_SETS[name].rows(f"{split}_starts") for split in ("train", "dev"))
    assert [len(train), len(dev)] == sizes
    assert not {row["story"] for row in train} & {row["story"] for row in dev}


def test_our_own_sets_share_no_eight_words_in_a_row_with_tracies_test_set_or_the_demo(corpora):
    def runs(rows):
        texts = {value for row in rows for value in row.values() if isinstance(value, str)}
        words = [re.findall(r"\w+", text.lower()) for text in texts]
        return {tuple(each[start : start + 8]) for each in words for start in range(len(each) - 7)}

    own = runs(
        row for name in ("everyday", "implicit") for s in ("train", "dev") for row in DATA_SETS[name].rows(f"{s}_ends")
    )
    own |= runs(DATA_SETS["plain"].rows("events"))
    assert not own & runs([*DATA_SETS["tracie"].rows("test", corpora), *json_lines(STORIES)])
