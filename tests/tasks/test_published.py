import functools
import hashlib
import http.server
import shutil
import threading

import pytest
import tensorflow_datasets as tfds

from symtime_jax import InputError
from symtime_tasks.published import Published, PublishedTimeML

SHA256 = hashlib.sha256(b"data").hexdigest()


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A folder, and the address on this machine at which it is served."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("SYMTIME_DATA_DIR", raising=False)
    (folder := tmp_path / "site").mkdir()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield folder, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def downloads(tmp_path):
    return tfds.download.DownloadManager(download_dir=tmp_path / "downloads")


def test_a_download_is_checked(site, downloads):
    folder, address = site
    (folder / "good.txt").write_bytes(b"data")
    (folder / "bad.txt").write_bytes(b"changed")
    assert Published("x/good.txt", f"{address}/good.txt", SHA256).fetch(downloads, None).read_bytes() == b"data"
    with pytest.raises(InputError, match="checksum differs"):
        Published("x/bad.txt", f"{address}/bad.txt", SHA256).fetch(downloads, None)
    with pytest.raises(InputError, match=r"Put it at x/gone\.txt in a data folder"):
        Published("x/gone.txt", f"{address}/gone.txt", SHA256).fetch(downloads, None)


def test_the_data_folder_comes_first_and_is_checked_too(site, downloads, tmp_path):
    file = Published("a.txt", f"{site[1]}/gone.txt", SHA256)
    (tmp_path / "a.txt").write_bytes(b"data")
    assert file.fetch(downloads, str(tmp_path)) == tmp_path / "a.txt"
    (tmp_path / "a.txt").write_bytes(b"edited")
    with pytest.raises(InputError, match="register_file"):
        file.fetch(downloads, str(tmp_path))


def test_an_archive_is_checked_by_its_documents(site, downloads, tmp_path):
    for name, content in {
        "Training/TimeBank/b.tml": "ta",
        "Test/te3-platinum/a.tml": "da",
        "Other/a.tml": "no",
    }.items():
        (path := tmp_path / "tree/repository/data/TempEval3" / name).parent.mkdir(parents=True)
        path.write_text(content)
    shutil.make_archive(str(site[0] / "commit"), "gztar", tmp_path / "tree")
    archive = PublishedTimeML("tempeval3", f"{site[1]}/commit.tar.gz", SHA256)
    assert sorted(archive.documents(archive.fetch(downloads, None))) == ["a", "b"]
