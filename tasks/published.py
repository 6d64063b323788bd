"""The benchmarks' files: taken from the data folder or from their authors' repositories, and checked either way."""

import dataclasses
import hashlib
import os
from pathlib import Path

import tensorflow_datasets as tfds

from symtime_jax.core.errors import InputError, first_line
from symtime_jax.core.paths import as_path, is_in_bucket, on_disk
from symtime_jax.data.checked_file import DATA_DIR_VARIABLE

_RAW = "https://raw.githubusercontent.com"
_TRACIE = f"{_RAW}/allenai/tracie/3dcf3a4d3ef35f43679a054dcb7fa745e395619c/data"
_MATRES = f"{_RAW}/qiangning/MATRES/ccac302b546401a1e55f2bd6097913083b5cd8d6"
_CONTRAST = f"{_RAW}/allenai/contrast-sets/e2b87316ba7b30093bc9ffbc340e6550cab79f67/MATRES"
_TEMPEVAL = "https://github.com/qiangning/StructTempRel-EMNLP17/archive/d6518a5a79d940d749c95ee5b72830714b132238.tar.gz"
_TEMPEVAL_PARTS = ("AQUAINT", "TimeBank", "te3-platinum")


def in_data_folder(path: str, data_dir: str | None) -> Path | None:
    folder = data_dir or os.environ.get(DATA_DIR_VARIABLE)
    return as_path(folder) / path if folder and not is_in_bucket(path) and (as_path(folder) / path).exists() else None


@dataclasses.dataclass(frozen=True)
class Published:
    """A file at `path` in the data folder, or else at `url`."""

    path: str
    url: str
    sha256: str

    def fetch(self, downloads: tfds.download.DownloadManager, data_dir: str | None) -> Path:
        try:
            found = on_disk(in_data_folder(self.path, data_dir) or self._download(downloads))
        except (OSError, tfds.download.DownloadError) as error:
            raise InputError(
                f"{self.url} could not be downloaded ({first_line(error)}). "
                f"Put it at {self.path} in a data folder, and set {DATA_DIR_VARIABLE} or TaskSettings.data_dir."
            ) from error
        if self._digest(found) != self.sha256:
            raise InputError(
                f"{found} is not the published {self.path}: its checksum differs. "
                "Replace or remove it. For data of your own, use symtime_tasks.register_file."
            )
        return found

    def _download(self, downloads: tfds.download.DownloadManager) -> Path:
        return as_path(str(downloads.download(self.url)))

    def _digest(self, path: Path) -> str:
        return hashlib.sha256(path.read_bytes()).hexdigest()


class PublishedTimeML(Published):
    """TempEval-3's documents. An archive's own bytes may change, so the checksum is of the documents in it."""

    def _download(self, downloads: tfds.download.DownloadManager) -> Path:
        archive = as_path(str(downloads.download_and_extract(self.url)))
        return next(archive.glob("*/data/TempEval3"), archive)

    def _digest(self, path: Path) -> str:
        documents = self.documents(path)
        return hashlib.sha256(b"".join(documents[name].read_bytes() for name in sorted(documents))).hexdigest()

    @staticmethod
    def documents(folder: Path) -> dict[str, Path]:
        return {path.stem: path for path in sorted(folder.rglob("[!.]*.tml")) if path.parent.name in _TEMPEVAL_PARTS}


def _under(folder: str, url: str, checksums: dict[str, tuple[str, str]]) -> dict[str, Published]:
    return {key: Published(f"{folder}/{name}", f"{url}/{name}", sha256) for key, (name, sha256) in checksums.items()}


TRACIE = _under(
    "tracie",
    _TRACIE,
    {
        "iid": ("iid/tracie_train.txt", "7f8774abf836655bcf83ddd453eb08cba53dfa47b2eba960515d8757cc89d3ec"),
        "uniform_prior": (
            "uniform-prior/tracie_train_uniform_prior.txt",
            "412f62edbdf1a3b02d9e6960372deb772b120a75d4de57a6fddc81736801ca8e",
        ),
        "test": ("iid/tracie_test.txt", "63b3c217028a21e05b9d0eabb223671a23532e326f4550765cf6e015bb5d9070"),
    },
)
MATRES = _under(
    "matres",
    _MATRES,
    {
        "timebank": ("timebank.txt", "217c7a5b51c7fa5fe5feed36dd10c6feed5e3dfa4dd736d45ccb37bea21bcb09"),
        "aquaint": ("aquaint.txt", "eb42b25d873809dfa0494ee0564da30f153942a2af663f5a74660928210a340b"),
        "platinum": ("platinum.txt", "346be061630c01e8ac2624e16ed46b24506bf152334b0dee275ada7943d70daa"),
    },
)
CONTRAST = _under(
    "matres_contrast",
    _CONTRAST,
    {
        "contrast_original": (
            "Platinum_subset_original.xml",
            "d8d90d8a7d743c5c23237313c0dff2b66a68b8617e3265a76eaf475ecc3a9a0f",
        ),
        "contrast_perturbed": (
            "Platinum_subset_perturbed.xml",
            "5e70a9c7592d95dbd06e58a1953fcb96a6b242082cf384553e07cfe1f0bfe467",
        ),
    },
)
TEMPEVAL3 = PublishedTimeML("tempeval3", _TEMPEVAL, "dafdd86c8c0fcf7b9ba8a6353c7d7b436cbb37918434dc0b039f72884ed6cac1")
