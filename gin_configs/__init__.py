"""The gin files of both trainers, and letting gin find them from any folder."""

from pathlib import Path

import gin
from gin import resource_reader


def add_packaged_files() -> None:
    gin.add_config_file_search_path(str(Path(__file__).parent))
    # No public way exists: gin can only add a reader behind its own, which would raise before that one is asked.
    gin.config._FILE_READERS[:] = [
        (read, _is_in_package if exists is resource_reader.system_path_file_exists else exists)
        for read, exists in gin.config._FILE_READERS
    ]


def _is_in_package(path: str) -> bool:
    """gin takes a user's plain folder, such as `runs` or `data`, for a package, and raises as it has no file."""
    try:
        return resource_reader.system_path_file_exists(path)
    except TypeError:
        return False
