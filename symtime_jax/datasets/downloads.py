"""Published files: where they are looked for, and fetching them from their authors with a checksum."""

import dataclasses
import hashlib
import logging
import os
import shutil
import zipfile
from collections.abc import Callable
from pathlib import Path

from symtime_jax.core.errors import InputError, first_line
from symtime_jax.io.files import atomic, cache_root
from symtime_jax.io.paths import as_path, is_in_bucket, on_disk

logger = logging.getLogger(__name__)

DATA_DIR_VARIABLE, MIRROR_VARIABLE = "SYMTIME_DATA_DIR", "SYMTIME_DATA_MIRROR"
DataDir = str | Path | None
_RETRIES = 2


def data_folders(data_dir: DataDir) -> list[Path]:
    """The user's data folder, if there is one, and then the cache's."""
    own = data_dir or os.environ.get(DATA_DIR_VARIABLE)
    return [*([as_path(own)] if own else []), cache_root() / "data"]


def locate(name: str, data_dir: DataDir) -> Path | None:
    """Returns the file or folder `name`, or None. A relative path is tried here, and then in the data folders."""
    path = as_path(name)
    places = [path] if is_in_bucket(path) else [path, *(folder / path.as_posix() for folder in data_folders(data_dir))]
    return next((place for place in places if place.exists()), None)


def sha256_of(path: Path) -> str:
    """Returns the SHA-256 of a file's bytes, in hexadecimal."""
    return hashlib.sha256(path.read_bytes()).hexdigest()


@dataclasses.dataclass(frozen=True)
class Download:
    """A file or a folder that belongs in the data folder, and how to make it.

    Attributes:
        path: Where it goes, relative to the data folder.
        urls: The authors' files that it is made of, or none if its user has to prepare it.
        sha256: The checksum of what is made, since an archive's own bytes may change.
        megabytes: Roughly how much is downloaded for it.
        prepare: Makes it. The arguments are the downloaded files, and then the path to create.
        digest: Computes the checksum that is compared with `sha256`.
    """

    path: str
    urls: tuple[str, ...]
    sha256: str
    megabytes: float = 0.0
    prepare: Callable[..., object] = shutil.copyfile
    digest: Callable[[Path], str] = sha256_of

    def get(self, data_dir: DataDir, into: Path) -> Path:
        """Returns the path of a checked copy. If there is none yet, one is fetched `into` that folder."""
        if found := locate(self.path, data_dir):
            if self.urls:
                self._check(on_disk(found), found, "Remove it. For data of your own, use another path.")
            return found
        if not self.urls:
            raise InputError(f"{self.path} cannot be fetched. Prepare it as docs/data.md says, and put it in {into}.")
        # Files stay here until all have come, so that the same command goes on after a failure.
        parts = cache_root() / "downloads" / self.sha256
        fetched = self._fetch(parts)
        try:
            with atomic(into / self.path) as draft:
                self._prepare(fetched, draft)
        finally:
            shutil.rmtree(parts, ignore_errors=True)
        return into / self.path

    def _fetch(self, folder: Path) -> list[Path]:
        import pooch  # It takes a tenth of a second, which `--help` should not wait for.
        import tqdm

        mirror = os.environ.get(MIRROR_VARIABLE, "").rstrip("/") or "https:/"
        urls = {str(number): url.replace("https:/", mirror, 1) for number, url in enumerate(self.urls)}
        files = pooch.create(folder, "", registry=dict.fromkeys(urls), urls=urls, retry_if_failed=_RETRIES)
        pooch.get_logger().setLevel(logging.WARNING)
        logger.info("Downloading %s (about %.1f MB).", self.path, self.megabytes)
        fetched = []
        for name, url in tqdm.tqdm(urls.items(), unit="file", leave=False, disable=None):
            try:
                fetched.append(Path(files.fetch(name)))
            except (OSError, ValueError) as error:
                raise InputError(
                    f"{url} could not be downloaded ({first_line(error)}). Run the command again to go on, "
                    f"put {self.path} in a data folder and set {DATA_DIR_VARIABLE}, or set {MIRROR_VARIABLE}."
                ) from error
        return fetched

    def _prepare(self, fetched: list[Path], draft: Path) -> None:
        try:
            self.prepare(*fetched, draft)
        except (zipfile.BadZipFile, EOFError, LookupError, ValueError) as error:
            raise InputError(f"{self.urls[0]} cannot be unpacked ({first_line(error)}). Try again.") from error
        self._check(draft, self.urls[0], "Nothing was kept. Try again, or check the mirror.")

    def _check(self, path: Path, name: object, remedy: str) -> None:
        if self.digest(path) != self.sha256:
            raise InputError(f"{name} is not the published {self.path}: its checksum differs. {remedy}")
