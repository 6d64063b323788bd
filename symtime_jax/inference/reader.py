"""Running the read-once model: one pass over a text, and then any number of its words and pairs."""

import collections
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from symtime_jax.core.examples import Event
from symtime_jax.core.hypotheses import Comparison, Distributions, Probabilities
from symtime_jax.core.spec import ModelSpec
from symtime_jax.inference.scorer import PairRunner, WindowRunner, check_finite, softmax
from symtime_jax.nn.config import T5Config
from symtime_jax.nn.params import FlatParams
from symtime_jax.nn.values import WordPairs, Words
from symtime_jax.tokens.windows import DocumentEncoder, Tokenized, Window

_TEXTS_AHEAD = 64  # Their windows are read side by side, so that short texts leave no core idle.

Key = int | str  # A word's number in the text, or the phrase of an event that is named apart from it.
Progress = Callable[[int, int], object]  # Called with the number of windows read so far, and their total.


class Seen(NamedTuple):
    """The network's outputs for one window.

    Attributes:
        rows: For each word or phrase that the window holds, its row in `words`.
        words: The outputs, with a row for each token.
    """

    rows: dict[Key, int]
    words: Words


class Compared(NamedTuple):
    """The result of `ReadText.compare`, with a row for each ordered pair of keys.

    Attributes:
        pairs: The indices of the pair's two keys, in the sequence that was given.
        said: The pair's probabilities, averaged over the windows that hold both keys.
    """

    pairs: np.ndarray
    said: Probabilities[np.ndarray]


class ReadText:
    """A text that the model has read, whose words and named events can be looked up without reading it again.

    They are looked up by *key*: a word's number in `text.words`, or a phrase that was given to `Reader.read`.
    """

    def __init__(
        self,
        text: Tokenized,
        windows: Sequence[Seen],
        compare: PairRunner,
    ) -> None:
        self.text, self._windows, self._compare = text, windows, compare

    def statuses(self) -> np.ndarray:
        """Returns a row for each word of the text, with the probability of each of `STATUSES`."""
        return self._means(range(len(self.text.words)), lambda words: words.status)

    def durations(self, keys: Sequence[Key]) -> np.ndarray:
        """Returns a row for each key, with the probability that its event lasts each unit."""
        return self._means(keys, lambda words: words.duration)

    def states(self) -> np.ndarray:
        """Returns a row for each word of the text, with the encoder's output averaged over the windows that hold it."""
        count = len(self.text.words)
        sums = np.zeros((count, self._windows[0].words.state.shape[-1]), np.float32)
        windows = np.zeros((count, 1), np.float32)
        for window, held, rows in self._holding(range(count)):
            sums[held] += window.words.state[rows]
            windows[held] += 1
        return np.divide(sums, windows, out=sums)

    def compare(self, keys: Sequence[Key]) -> Compared:
        """Compares every two keys that share a window, both ways round.

        In the result, `said.order` is about the first key's start, and `said.relation` is about its end.
        """
        # Each pair is coded as one number, so that `np.unique` can find it in several windows.
        codes, asked = [], []
        for window, held, rows in self._holding(keys):
            first, second = np.nonzero(~np.eye(len(held), dtype=bool))
            codes.append(held[first] * len(keys) + held[second])
            asked.append(WordPairs(window.words, rows[first], rows[second]))
        said_by_window = self._compare(asked)
        distinct, pair_of_row, window_counts = np.unique(np.concatenate(codes), return_inverse=True, return_counts=True)

        def mean_over_windows(by_window: Sequence[np.ndarray]) -> np.ndarray:
            sums = np.zeros((len(distinct), by_window[0].shape[-1]), np.float32)
            np.add.at(sums, pair_of_row, np.concatenate(by_window))
            return np.divide(sums, window_counts[:, None], out=sums)

        pairs = np.stack(np.divmod(distinct, max(len(keys), 1)), axis=-1)
        means = [mean_over_windows(field) for field in zip(*said_by_window, strict=True)]
        return Compared(pairs, Probabilities(*means))

    def _means(self, keys: Sequence[Key], logits_of: Callable[[Words], np.ndarray]) -> np.ndarray:
        """Returns each key's probabilities, averaged over the windows that hold it."""
        classes = logits_of(self._windows[0].words).shape[-1]
        sums = np.zeros((len(keys), classes))
        for window, held, rows in self._holding(keys):
            sums[held] += softmax(logits_of(window.words)[rows])
        return np.asarray(sums / sums.sum(axis=-1, keepdims=True))

    def _holding(self, keys: Sequence[Key]) -> Iterator[tuple[Seen, np.ndarray, np.ndarray]]:
        """Yields each window with two arrays: the indices in `keys` of those that it holds, and their rows in it."""
        places = collections.defaultdict(list)
        for place, key in enumerate(keys):
            places[key].append(place)
        for window in self._windows:
            found = [(place, row) for key, row in window.rows.items() for place in places.get(key, ())]
            held, rows = np.array(found, int).reshape(-1, 2).T
            yield window, held, rows


class Reader:
    """Reads texts with a read-once model.

    It is also a `Scorer`, which answers a hypothesis by reading the story with the two events named after it.

    Args:
        spec: The model's spec.
        vocabulary: Its SentencePiece file.
        runner: What runs its encoder.
        head: The parameters of its heads.
        pairs: What compares pairs of words. By default JAX does.
    """

    def __init__(
        self, spec: ModelSpec, vocabulary: Path, runner: WindowRunner, head: FlatParams, pairs: PairRunner | None = None
    ) -> None:
        self.spec, self.computed, self._runner = spec, 0, runner
        self.encoder = DocumentEncoder.for_answering(spec, vocabulary)
        self._compare = pairs or _compiled_pairs(runner.config, spec, head)

    def read(self, text: str, phrases: Sequence[str] = (), progress: Progress | None = None) -> ReadText:
        """Reads one text, after which its words and pairs can be looked up in the result.

        Args:
            text: The text, of any length.
            phrases: Events to name after the text, which need not occur in it. Each becomes a key of the result.
            progress: Called after each window, with the number of windows read and their total.
        """
        [read] = self._read_together([(text, phrases)], progress)
        return read

    def read_each(self, texts: Iterable[tuple[str, Sequence[str]]]) -> Iterator[ReadText]:
        """Applies `read` to any number of (text, phrases), in order and in bounded memory."""
        stream = iter(texts)
        while some := list(itertools.islice(stream, _TEXTS_AHEAD)):
            yield from self._read_together(some)

    def score(self, stories: Mapping[str, Sequence[Comparison]]) -> dict[str, list[Distributions]]:
        """Returns the distributions of each story's pairs, in the order in which they are given.

        A story is read once for each two events, which are named in alphabetical order. So no answer depends on what
        else is asked, or on which way round.
        """
        asked = [(story, _sorted_events(pair)) for story, pairs in stories.items() for pair in pairs]
        readings = list(dict.fromkeys(asked))
        # An event that is compared with itself is named only once.
        texts = self.read_each((story, list(dict.fromkeys(events))) for story, events in readings)
        compared = {}
        for (story, events), read in zip(readings, texts, strict=True):
            compared[story, events] = read.compare(events).said

        def distributions(story: str, pair: Comparison) -> Distributions:
            events = _sorted_events(pair)
            row = events.index(pair.event_a)  # Row 0 has the events in alphabetical order, and row 1 has them swapped.
            said = Probabilities(*(field[row].tolist() for field in compared[story, events]))
            return Distributions.of(said, pair.with_end, True, False)

        return {story: [distributions(story, pair) for pair in pairs] for story, pairs in stories.items()}

    def durations(self, events: Sequence[Event]) -> list[Sequence[float]]:
        """Returns, for each event, the probability that it lasts each unit."""
        texts = self.read_each((event.story, [event.text]) for event in events)
        return [read.durations([event.text])[0].tolist() for event, read in zip(events, texts, strict=True)]

    def forget(self) -> None:
        """Does nothing, because a reader remembers no answers."""

    def _read_together(
        self, texts: Sequence[tuple[str, Sequence[str]]], progress: Progress | None = None
    ) -> Iterator[ReadText]:
        """Gives the windows of all the texts to the runner at once, and yields each text as its outputs arrive."""
        cut_texts = []
        for text, phrases in texts:
            tokenized = self.encoder.tokenize(text)
            cut_texts.append((tokenized, list(self.encoder.windows(tokenized.tokens, phrases))))
        outputs = self._runner.words([window.tokens for _, windows in cut_texts for window in windows])
        for tokenized, windows in cut_texts:
            words_by_anchor = _words_by_anchor(tokenized)
            seen = []
            for window, words in zip(windows, outputs, strict=False):  # The remaining outputs are of later texts.
                check_finite((words.status, words.duration), self.spec)
                seen.append(Seen(_rows_by_key(window, words_by_anchor), words))
                self.computed += 1
                if progress:
                    progress(len(seen), len(windows))
            yield ReadText(tokenized, seen, self._compare)


def _compiled_pairs(config: T5Config, spec: ModelSpec, head: FlatParams) -> PairRunner:
    from symtime_jax.inference.window_runner import PairComparer  # Reading in eight bits never waits for JAX.

    return PairComparer(config, spec, head)


def _words_by_anchor(text: Tokenized) -> dict[int, list[int]]:
    """Maps a token's index to the numbers of the words that begin in that token."""
    words = collections.defaultdict(list)
    for word, anchor in enumerate(text.anchors):
        words[anchor].append(word)
    return words


def _rows_by_key(window: Window, words_by_anchor: Mapping[int, Sequence[int]]) -> dict[Key, int]:
    """Maps each word and named event in a window to the row of the window's outputs at which it is read."""
    rows: dict[Key, int] = {}
    for place, row in window.places.items():
        if isinstance(place, int):
            for word in words_by_anchor.get(place, ()):
                rows[word] = row
        else:
            rows[place] = row
    return rows


def _sorted_events(pair: Comparison) -> tuple[str, ...]:
    return tuple(sorted((pair.event_a, pair.event_b)))
