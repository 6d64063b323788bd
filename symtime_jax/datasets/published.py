"""The files that are fetched from their authors, each with its address, its size and its checksum."""

from collections.abc import Mapping

from symtime_jax.datasets import matres, uds_time
from symtime_jax.datasets.downloads import Download


def _on_github(folder: str, repository: str, files: Mapping[str, tuple[float, str]]) -> tuple[Download, ...]:
    """The downloads from one GitHub repository into `folder`.

    `files` has each file's size in megabytes and its SHA-256, by its path in the repository.
    """
    url = f"https://raw.githubusercontent.com/{repository}"
    return tuple(
        Download(f"{folder}/{name}", (f"{url}/{name}",), sha256, megabytes)
        for name, (megabytes, sha256) in files.items()
    )


TRACIE_IID, TRACIE_UNIFORM_PRIOR, TRACIE_TEST = _on_github(
    "tracie",
    "allenai/tracie/3dcf3a4d3ef35f43679a054dcb7fa745e395619c/data",
    {
        "iid/tracie_train.txt": (0.4, "7f8774abf836655bcf83ddd453eb08cba53dfa47b2eba960515d8757cc89d3ec"),
        "uniform-prior/tracie_train_uniform_prior.txt": (
            0.3,
            "412f62edbdf1a3b02d9e6960372deb772b120a75d4de57a6fddc81736801ca8e",
        ),
        "iid/tracie_test.txt": (1.5, "63b3c217028a21e05b9d0eabb223671a23532e326f4550765cf6e015bb5d9070"),
    },
)
TIMEBANK, AQUAINT, PLATINUM = _on_github(
    "matres",
    "qiangning/MATRES/ccac302b546401a1e55f2bd6097913083b5cd8d6",
    {
        "timebank.txt": (0.3, "217c7a5b51c7fa5fe5feed36dd10c6feed5e3dfa4dd736d45ccb37bea21bcb09"),
        "aquaint.txt": (0.3, "eb42b25d873809dfa0494ee0564da30f153942a2af663f5a74660928210a340b"),
        "platinum.txt": (0.1, "346be061630c01e8ac2624e16ed46b24506bf152334b0dee275ada7943d70daa"),
    },
)
CONTRAST = _on_github(
    "matres_contrast",
    "allenai/contrast-sets/e2b87316ba7b30093bc9ffbc340e6550cab79f67/MATRES",
    {
        "Platinum_subset_original.xml": (0.3, "d8d90d8a7d743c5c23237313c0dff2b66a68b8617e3265a76eaf475ecc3a9a0f"),
        "Platinum_subset_perturbed.xml": (0.5, "5e70a9c7592d95dbd06e58a1953fcb96a6b242082cf384553e07cfe1f0bfe467"),
    },
)
TLINKS = _on_github(
    "tlink_probing",
    "irenedini/tlink_probing/d987a0ae33ce72b89bf56b19365f2b5253da4214/data",
    {
        "EN-TB-Dense/train.txt": (1.4, "15b07a1d41758f101118812988aa883546753b60a95bb8d12905badee774dad3"),
        "EN-TB-Dense/test.txt": (0.6, "28be5e26ca2773ea8d70d528c5868a8243cda90a293dfba63167de614f565915"),
        "EN-TimeBank/train.txt": (0.3, "a4623c1336919cd8e2182416bf0ade5de4c17e2b8464085a744daa944ded65d5"),
        "EN-TimeBank/test.txt": (0.1, "04b521c9cfd3c44e42ab8705e96c0699cc400f89ab75257bcffaa744878b5b76"),
        "FR-TimeBank/train.txt": (0.2, "d6f0cd7b1f0c971c939e73a9edf7b99db814ee61b4ddf32db9f560c6b34af826"),
        "FR-TimeBank/test.txt": (0.1, "7a5f26e6a44be9d29e32a5d91bc8fb61f73050bcbe7fae344a0d8c2765586929"),
    },
)
_TEMPEVAL3_FOLDER = (
    "https://raw.githubusercontent.com/qiangning/StructTempRel-EMNLP17/"
    "d6518a5a79d940d749c95ee5b72830714b132238/data/TempEval3"
)
TEMPEVAL3 = Download(
    "tempeval3",
    tuple(f"{_TEMPEVAL3_FOLDER}/{path}" for path in matres.published_documents()),
    "dafdd86c8c0fcf7b9ba8a6353c7d7b436cbb37918434dc0b039f72884ed6cac1",
    4.2,
    matres.gather_documents,
    matres.digest_of_documents,
)
UDS_TIME = Download(
    "uds_time",
    (
        "https://raw.githubusercontent.com/decompositional-semantics-initiative/decomp/"
        "973705b0c8f0c82701126ac4d8e1e2186bdcab21/decomp/data/2.0/raw/sentence/annotations/time.zip",
        "https://github.com/UniversalDependencies/UD_English-EWT/archive/r1.4.zip",
    ),
    "fdee7ce5ac5d44d593e1670a8f6dfe3332547815d5c1fded23db54522e0e1d53",
    8.0,
    uds_time.prepare,
    uds_time.digest_of_records,
)
