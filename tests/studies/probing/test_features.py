import functools

import numpy as np
import pytest
import torch
import transformers

from symtime_jax.core.errors import InputError
from symtime_jax.datasets.event_pairs import Mention, read_corpus
from symtime_jax.studies.probing.features import (
    cached,
    encode,
    encoder_features,
    find_subject,
    static_features,
    tokenise,
    trim_cached,
)
from symtime_jax.studies.probing.probes import Task
from symtime_jax.tokens.word_pieces import RobertaPieces
from symtime_jax.weights.hub import find_file
from tests.helpers import PAIRS, flip_a_byte

SENTENCE = ("Farkas", "was", "sidelined", "unceremoniously", ".")


def features(model, mentions):
    subject = find_subject(str(model))()
    return encode(subject, tokenise(subject, mentions), "float32")


def their_layers(model, tokens):
    return torch.cat(model(torch.tensor([tokens]), output_hidden_states=True).hidden_states[1:]).detach().numpy()


@pytest.mark.parametrize("kind", ["roberta", "t5"])
def test_a_mention_is_the_mean_of_its_pieces_in_transformers(tiny_encoder, tiny_base, kind):
    if kind == "t5":
        folder, model = tiny_base, transformers.T5EncoderModel.from_pretrained(tiny_base)
    else:
        folder, model = tiny_encoder, transformers.AutoModel.from_pretrained(tiny_encoder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    # The corpus's mentions fill several rows, and the first is several pieces.
    mentions = [Mention(SENTENCE, 3, 4), *Task.of(*[read_corpus(PAIRS / "train.txt")] * 2, False).mentions]
    ours = features(folder, mentions)
    for number, (words, start, stop) in enumerate(mentions):
        inputs = tokenizer(" ".join(words), return_offsets_mapping=True)
        first, last = len(" ".join(words[:start])), len(" ".join(words[:stop]))
        pieces = [place for place, (_, end) in enumerate(inputs.offset_mapping) if first < end <= last]
        assert number or len(pieces) > 1
        np.testing.assert_allclose(ours[:, number], their_layers(model, inputs.input_ids)[:, pieces].mean(1), atol=1e-4)


def test_each_distinct_sentence_is_one_text(tiny_encoder):
    mentions = [Mention(SENTENCE, 0, 1), Mention(("Go", "."), 0, 1), Mention(SENTENCE, 2, 3), Mention(SENTENCE, 0, 5)]
    assert len(tokenise(find_subject(str(tiny_encoder))(), mentions).texts) == 2


def test_an_overlong_sentence_is_encoded_in_parts_and_loses_no_word(tiny_encoder):
    long = tuple(str(number % 7) for number in range(150))
    subject = find_subject(str(tiny_encoder))()
    mentions = [Mention(long, 0, 150), *(Mention(long, word, word + 1) for word in range(150))]
    tokenised = tokenise(subject, mentions)
    assert (tokenised.overlong, [len(text) for text in tokenised.texts]) == ({long: 152}, [52, 52, 52])
    vectors = encode(subject, tokenised, "float32")
    np.testing.assert_allclose(vectors[:, 0], vectors[:, 1:].mean(axis=1), atol=1e-5)


@pytest.mark.parametrize("model", ["FacebookAI/xlm-roberta-base", "FacebookAI/roberta-base"])
def test_no_word_becomes_a_special_token_or_vanishes(model):
    pieces = RobertaPieces(find_file(model, "tokenizer.json"))
    by_word = pieces.of_words(["<s>", "</s>", "<pad>", "<mask>", "\u200b", "a</s>b"])
    assert all(by_word)
    assert not {piece for word in by_word for piece in word} & {0, 1, 2, 50264 if "xlm" not in model else 250001}


def test_features_are_cached_by_the_weights_and_the_text(tiny_encoder, tmp_path):
    subject, encodings = find_subject(str(tiny_encoder))(), []

    def ask(start):
        tokenised = tokenise(subject, [Mention(SENTENCE, start, 4)])
        return encoder_features(subject, tokenised, "float32", tmp_path, lambda *done: encodings.append(done))

    np.testing.assert_array_equal(ask(0), ask(0))
    assert len(encodings) == 1
    before = ask(1)
    subject.params["embedding_norm/bias"] = subject.params["embedding_norm/bias"] + 1
    assert not np.allclose(ask(1), before)
    assert len(encodings) == 3


def test_a_damaged_cache_entry_is_computed_again(tmp_path):
    cached(tmp_path, ["key"], lambda: np.arange(500))
    flip_a_byte(*tmp_path.rglob("output.pkl"))
    assert cached(tmp_path, ["key"], lambda: np.arange(3)).tolist() == [0, 1, 2]


def test_static_vectors_are_averaged_over_the_known_words(tmp_path):
    (tmp_path / "a.vec").write_text("3 2\nfarkas 1 0\nwas 0 4\nWas 9 9\n")
    vectors, unknown = static_features(tmp_path / "a.vec", [Mention(SENTENCE, *span) for span in [(0, 5), (2, 3)]])
    assert (vectors.tolist(), unknown) == ([[[0.5, 2], [0, 0]]], 0.6)
    with pytest.raises(InputError, match="none of the corpus's words"):
        static_features(tmp_path / "a.vec", [Mention(("Piove",), 0, 1)])


def test_the_cache_stays_within_its_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("symtime_jax.studies.probing.features.CACHE_BYTES", 20_000)
    for seed in range(5):
        cached(tmp_path, [seed], functools.partial(np.random.default_rng(seed).random, 1000))
    trim_cached(tmp_path)
    assert len(list(tmp_path.rglob("output.pkl"))) == 2
