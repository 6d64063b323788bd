"""The parts of `ask` that need no timeline: amounts, passages for the pointer, and the fitting of scorers."""

import random

import numpy as np
import pytest

from benchmarks.fit_asking import Choice, fit
from benchmarks.fit_pointer import mean_of
from symtime_jax.inference.pointer import BASE
from symtime_jax.nn.params import merge_lora
from symtime_jax.timeline.ask.phases import ENDING
from symtime_jax.timeline.ask.queries import Way, read_question
from symtime_jax.timeline.ask.time_words import time_words_in
from symtime_jax.tokens.passages import EVENT, TIME, MarkedSentence, PassageEncoder
from symtime_jax.weights.hub import find_file
from symtime_jax.weights.pretrained import TOKENIZER


@pytest.mark.parametrize(
    ("sentence", "hours"),
    [
        ("It was down for 1h 30m.", [1.5]),
        ("It took 45 mins, and then two and a half hours.", [0.75, 2.5]),
        ("He left two days later.", [48]),
        ("The wall is 5 m high, and stood for several years.", []),
    ],
)
def test_amounts(sentence, hours):
    assert [each.hours for each in time_words_in(sentence) if each.hours] == hours


def test_a_passage_marks_the_right_tokens_and_takes_the_first_sentences_that_fit():
    import tokenizers

    vocabulary = find_file(BASE, TOKENIZER)
    encoder, tokenizer = PassageEncoder(vocabulary), tokenizers.Tokenizer.from_file(str(vocabulary))
    draw, words = random.Random(0), ["pump", "Meléndez", "2021-03-04", "extubated", "</s>", "at", "東京"]
    for _ in range(30):
        sentences, marked = [], {}
        for number in draw.sample(range(12), 12):
            before, marked[number] = "".join(f"{each} " for each in draw.sample(words, 3)), draw.choice(words[:5])
            span = len(before), len(before) + len(marked[number])
            sentences.append(MarkedSentence(f"{before}{marked[number]} failed.", number, (span,), (span,)))
        tokens, ranges, places = encoder.passage("When did it fail?", sentences, 96)
        numbers = [place.sentence for place in places[EVENT]]
        assert len(tokens) == 96 and sentences[0].number in numbers and numbers == sorted(numbers)
        for number, event, time in zip(numbers, ranges[EVENT, 1:], ranges[TIME, 1:], strict=False):
            for start, end in (event[0], (time[0, 0], time[1, 1])):
                assert tokenizer.decode(tokens[start:end].tolist()).strip() == marked[number]


def test_a_fitted_scorer_gives_the_shares_that_it_saw():
    options = [{"stated": 1}, {"guessed": 1}]
    scorer = fit(Choice(options, [number % 4 > 0, number % 4 == 0]) for number in range(400))
    assert scorer.probabilities(options) == pytest.approx([0.75, 0.25], abs=0.02)


def test_the_mean_of_adapters_changes_a_matrix_by_the_mean_of_their_changes():
    draw = np.random.default_rng(0)
    shapes = {"head": (3,), "dense/lora_down": (1, 2, 5), "dense/lora_up": (1, 4, 2)}
    adapters = [{path: draw.normal(size=shape) for path, shape in shapes.items()} for _ in range(2)]
    kernels = [{"dense/kernel": np.zeros((1, 4, 5))} for _ in range(3)]
    for kernel, adapter in zip(kernels, [*adapters, mean_of(adapters)], strict=True):
        merge_lora(kernel, adapter, scale=2)
    first, second, mean = (each["dense/kernel"] for each in kernels)
    np.testing.assert_allclose(mean, (first + second) / 2, atol=1e-5)


@pytest.mark.parametrize(
    ("question", "way"),
    [
        ("Over what period did he lose weight?", Way.LENGTH),
        ("What was the time to repair?", Way.LENGTH),
        ("According to the vendor, at what UTC time did the errors start?", Way.WHEN),
    ],
)
def test_rarer_ways_to_ask(question, way):
    assert read_question(question)[0].way == way


@pytest.mark.parametrize(
    ("words", "is_an_end"),
    [("was the strike over", True), ("did the car roll over", False), ("was he pulled over", False)],
)
def test_over_is_an_end_unless_it_is_part_of_a_verb(words, is_an_end):
    assert bool(ENDING.search(words)) == is_an_end
