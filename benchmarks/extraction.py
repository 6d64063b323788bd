"""`symtime extract` against parsing every sentence, on the same text and the same cores.

python -m benchmarks.extraction DATA/wikipedia DATA/gutenberg --every 4

The peer only splits and parses, with the extractor's own spaCy components and batch size. It matches no pattern and
writes nothing. Both sides pay for starting their processes.
"""

import argparse
import itertools
import json
import multiprocessing
import tempfile
from pathlib import Path

from benchmarks.timing import PRODUCT, race, report, run_python
from symtime_jax.extraction.corpora import CorpusDocument, prose_of, read_corpus
from symtime_jax.io.files import cores
from symtime_jax.syntax.parser import parse
from symtime_jax.syntax.sentences import split_paragraphs, split_sentences


def sample(inputs: list[str], every: int) -> list[str]:
    """Every nth text of each file."""
    from symtime_jax.extraction.inputs import find_files  # It brings Beam, which the peer must not wait for.

    texts = []
    for file in find_files(inputs):
        with Path(file.path).open("rb") as stream:
            documents = (item for item in read_corpus(stream, file.name) if isinstance(item, CorpusDocument))
            chosen = itertools.islice(documents, 0, None, every)
            texts += [prose_of(document.text) if document.is_wikitext else document.text for document in chosen]
    return texts


def parse_all(text: str) -> int:
    return sum(1 for _ in parse(sentence.text for sentence in split_sentences(split_paragraphs(text))))


def run_peer(texts: list[str], workers: int) -> None:
    with multiprocessing.get_context("spawn").Pool(workers) as pool:
        sum(pool.imap_unordered(parse_all, sorted(texts, key=len, reverse=True)))


def run_ours(texts: list[str], workers: int) -> dict[str, float]:
    """The seconds that the command takes, and the peak memory of its largest process."""
    with tempfile.TemporaryDirectory() as folder:
        corpus = Path(folder) / "corpus.jsonl"
        corpus.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts), encoding="utf-8")
        command = ["-m", "symtime_jax", "extract", str(corpus), f"--output={folder}/records", f"--workers={workers}"]
        seconds, peak = run_python(command)
    megabytes = sum(map(len, texts)) / 1e6
    return {"megabytes": round(megabytes, 1), "seconds": round(seconds, 1), "peak_gb": round(peak, 2)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("inputs", nargs="+")
    parser.add_argument("--every", type=int, default=1, help="Take one document in this many.")
    parser.add_argument("--workers", type=int, default=cores())
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--scaling", action="store_true", help="Run a tenth of the text and all of it, with no peer.")
    arguments = parser.parse_args()
    texts, workers = sample(arguments.inputs, arguments.every), arguments.workers
    if arguments.scaling:
        print(json.dumps([run_ours(texts[::10], workers), run_ours(texts, workers)], indent=2))
        return
    systems = {PRODUCT: lambda: run_ours(texts, workers), "parse_every_sentence": lambda: run_peer(texts, workers)}
    report(race(systems, arguments.rounds), documents=len(texts), characters=sum(map(len, texts)), workers=workers)


if __name__ == "__main__":
    main()
