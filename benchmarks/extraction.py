"""`symtime extract` against parsing every sentence, on the same text and the same cores.

python -m benchmarks.extraction DATA/wikipedia DATA/gutenberg --every 10

The peer only splits and parses, with the extractor's own spaCy components and batch size. It matches no pattern and
writes nothing. Both sides pay for starting their processes.
"""

import argparse
import itertools
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import PRODUCT, race, report
from symtime_jax.extraction.corpora import Document, read_corpus
from symtime_jax.extraction.language import parse
from symtime_jax.extraction.passages import split_paragraphs, split_sentences
from symtime_jax.extraction.wikitext import prose_of


def sample(inputs: list[str], every: int) -> list[str]:
    """Every nth text of each file."""
    from symtime_jax.extraction.inputs import find_files  # It brings Beam, which the peer must not wait for.

    texts = []
    for file in find_files(inputs):
        with Path(file.path).open("rb") as stream:
            documents = (item for item in read_corpus(stream, file.name) if isinstance(item, Document))
            chosen = itertools.islice(documents, 0, None, every)
            texts += [prose_of(document.text) if document.is_wikitext else document.text for document in chosen]
    return texts


def parse_all(text: str) -> int:
    return sum(1 for _ in parse(sentence.text for sentence in split_sentences(split_paragraphs(text))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("inputs", nargs="+")
    parser.add_argument("--every", type=int, default=1, help="Take one document in this many.")
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    parser.add_argument("--rounds", type=int, default=1)
    arguments = parser.parse_args()
    texts = sample(arguments.inputs, arguments.every)

    def peer() -> None:
        with multiprocessing.get_context("spawn").Pool(arguments.workers) as pool:
            sum(pool.imap_unordered(parse_all, sorted(texts, key=len, reverse=True)))

    def ours() -> None:
        with tempfile.TemporaryDirectory() as output:
            command = ["extract", corpus.name, f"--output={output}", f"--workers={arguments.workers}"]
            subprocess.run([sys.executable, "-m", "symtime_jax", *command], check=True, stdout=sys.stderr)

    with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as corpus:
        corpus.writelines(json.dumps({"text": text}) + "\n" for text in texts)
        corpus.flush()
        seconds = race({PRODUCT: ours, "parse_every_sentence": peer}, arguments.rounds)
    report(seconds, documents=len(texts), characters=sum(map(len, texts)), workers=arguments.workers)


if __name__ == "__main__":
    main()
