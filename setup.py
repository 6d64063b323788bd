"""Packaging. Tool settings are in pyproject.toml, and known-good versions in constraints.txt."""

import re
from pathlib import Path

from setuptools import find_packages, setup

ROOT = Path(__file__).parent
# seqio needs tensorflow-text, which has no wheel for Windows or Python 3.15. Only the seqio tasks and t5x need either.
HAS_TENSORFLOW = "sys_platform != 'win32' and python_version < '3.15'"
# ONNX Runtime has none for Python 3.15 either, where answers are therefore in float32.
FAST = ["onnxruntime>=1.22,<2; python_version < '3.15'", "onnx>=1.17,<2", "xxhash>=3.5,<5"]
EXTRAS = {
    "extract": ["spacy>=3.8,<4", "apache-beam>=2.70,<3", "mwparserfromhell>=0.7,<0.8", "loky>=3.4,<4"],
    "fast": FAST,
    "probe": ["scikit-learn>=1.6,<2", "threadpoolctl>=3.5,<4", "joblib>=1.4,<2", "matplotlib>=3.9,<4"],
    "reproduce": ["matplotlib>=3.9,<4"],
    "timeline": [
        "spacy>=3.8,<4",
        "matplotlib>=3.9,<4",
        "beautifulsoup4>=4.12,<5",
        "html5lib>=1.1,<2",
        "openpyxl>=3.1,<4",
        "pandas>=2.2,<4",
        "pdfplumber>=0.11.5,<0.12",
        "pypdfium2>=5,<6",
        "python-docx>=1.2,<2",
        "striprtf>=0.0.29,<0.1",
        "xlsxwriter>=3.2,<4",
    ],
    # t5x itself is not on PyPI: docs/scale.md says how to add it.
    "t5x": [
        "cached-property>=2,<3",
        "chex>=0.1.90,<0.2",
        "clu>=0.0.12,<0.1",
        "fiddle>=0.3,<0.4",
        "grain>=0.2.19,<0.3",
        "tensorboard>=2.20,<3",
    ],
    "gcs": ["gcsfs>=2026.4", "apache-beam[gcp]>=2.70,<3"],
    "s3": ["s3fs>=2026.4", "apache-beam[aws]>=2.70,<3"],
    "hdfs": ["apache-beam[hadoop]>=2.70,<3"],
    "cuda": ["jax[cuda12]"],
    "tpu": ["jax[tpu]"],
    "bench": ["torch>=2.6,<3", "transformers>=5,<6", "ctranslate2>=4.6,<5", *FAST],
    "test": [
        "pytest>=8",
        "pytest-xdist>=3.6",
        "gcp-storage-emulator>=2026.7",
        "moto[server]>=5.1,<6",
        "trustme>=1.2,<2",
        "selenium>=4.25,<5",
        "reportlab>=4.2,<6",
        "ruff",
        "mypy",
        "tensorboard>=2.20,<3",
        "torch>=2.6,<3",
        "transformers>=5,<6",
    ],
}

setup(
    name="symtime-jax",
    version=re.findall(r'__version__ = "(.+)"', (ROOT / "symtime_jax/__init__.py").read_text(encoding="utf-8"))[0],
    description="Temporal reasoning over stories in JAX and Flax",
    long_description=(ROOT / "README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="Apache-2.0",
    python_requires=">=3.11",
    # Two folders install under names of their own, so that nothing called `tasks` lands in site-packages.
    packages=[
        *find_packages(include=["symtime_jax*"]),
        "symtime_tasks",
        "symtime_gin_configs",
        *(f"symtime_gin_configs.{name}" for name in find_packages("gin_configs")),
    ],
    py_modules=["symtime_spacy"],
    package_dir={"symtime_jax": "symtime_jax", "symtime_tasks": "tasks", "symtime_gin_configs": "gin_configs"},
    package_data={
        "symtime_jax": [
            "py.typed",
            "weights/shipped/*.md",
            "weights/shipped/*/*",
            "timeline/ask/weights/*",
            "timeline/export/page.*",
            "datasets/files/*.txt",
            "datasets/files/*/*",
        ],
        "": ["*.gin", "*/*.gin", "*/*.jsonl"],
    },
    include_package_data=False,
    install_requires=[
        "jax>=0.10.2,<0.12",
        "flax>=0.12.8,<0.13",
        "optax>=0.2.9,<0.3",
        "orbax-checkpoint>=0.12.13,<0.13",
        "etils[epath]>=1.15,<2",
        "gin-config>=0.5,<0.6",
        f"seqio>=0.0.20,<0.1; {HAS_TENSORFLOW}",
        f"tensorflow-datasets>=4.9.10,<5; {HAS_TENSORFLOW}",
        f"importlib-resources>=6; {HAS_TENSORFLOW}",  # TFDS's builders import it without declaring it.
        "numpy>=2,<3",
        f"numpy<2.6; {HAS_TENSORFLOW}",  # With 2.6, TensorFlow 2.22 fails to import.
        "scipy>=1.13,<2",
        "jaxtyping>=0.3,<0.4",
        # Beam needs protobuf below 7, and with that sentencepiece 0.2.3 fails to import under seqio.
        "sentencepiece>=0.2,<0.2.3; python_version < '3.15'",
        "sentencepiece>=0.2.3,<0.3; python_version >= '3.15'",
        "tokenizers>=0.21,<1",
        "safetensors>=0.5,<1",
        "huggingface-hub>=1,<3",
        "universal-pathlib>=0.3.10,<0.4",
        "filelock>=3.12,<5",
        "tensorboardX>=2.6.4,<3",
        "msgspec>=0.19,<1",
        "cachetools>=5.5,<8",
        "sentencex>=1.0.32,<2",
        "textblob>=0.19,<0.21",
        "lemminflect>=0.2.3,<0.3",
        "python-dateutil>=2.9,<3",
        "pooch>=1.8,<2",
        "tqdm>=4.66,<5",
        "tzdata>=2024.1",
        "typer>=0.16,<1",
        "rich>=13,<16",
    ],
    extras_require=EXTRAS,
    entry_points={
        "console_scripts": ["symtime = symtime_jax.cli.main:main"],
        "spacy_factories": ["symtime = symtime_spacy:make_pipe"],
    },
)
