import random

import pytest
import sentencepiece

from symtime_jax import InputError
from symtime_jax.core.hypotheses import Query
from symtime_jax.core.prompts import PROMPTS
from symtime_jax.core.spec import ModelSpec
from symtime_jax.syntax.words import first_verb_index
from symtime_jax.tokens.questions import QuestionEncoder
from tests.helpers import STORY

QUERY = Query.of(STORY, "Mia bought flour ends after her guests came")


@pytest.fixture(scope="module")
def pieces(vocabulary):
    return sentencepiece.SentencePieceProcessor(model_file=str(vocabulary))


@pytest.fixture
def encode(vocabulary):
    def call(query, **spec):
        encoder = QuestionEncoder(ModelSpec(**spec), vocabulary)
        order, duration, _ = encoder.questions(query.story, query.hypothesis.comparison)
        return encoder.encode(order), duration and encoder.encode(duration)

    return call


def test_the_question_prompt(encode, pieces):
    order, duration = encode(QUERY)
    asked = f'{STORY} Question: Did "Mia bought flour" start before or after "her guests came"? Answer:'
    assert order == ([*pieces.encode(asked), 1], (0, pieces.piece_to_id("▁before")), False, 1)
    asked = 'How long does "Mia bought flour" last: minutes, hours, days, weeks, months, years or decades?'
    assert duration == ([*pieces.encode(asked), 1], (0,), False, 1)
    words = pieces.decode(list(PROMPTS["question"].answer_ids))
    assert words == "before after minutes hours days weeks months years decades"


def test_the_direct_rule_asks_about_the_end_itself(encode, pieces):
    order, duration = encode(QUERY, rule="direct")
    assert '"Mia bought flour" end before or after' in pieces.decode(order.tokens)
    assert duration is None


def test_the_paper_prompt_has_the_tokens_that_seqio_gives_its_text(encode):
    from symtime_tasks import t5_vocabulary

    seqio_vocabulary = t5_vocabulary("google/flan-t5-small")
    order, duration = encode(QUERY, prompt="paper", story_in_duration=True)
    asked = f"event: Mia bought flour starts before her guests came story: {STORY}"
    assert order.tokens == [*seqio_vocabulary.encode(asked), 1]
    assert duration.tokens == [*seqio_vocabulary.encode(f"event: Mia <extra_id_1> bought flour story: {STORY}"), 1]
    answers = PROMPTS["paper"].answer_ids
    assert seqio_vocabulary.encode("answer: positive <extra_id_98>") == [1525, 10, 1465, 32001]
    assert [*order.decoder_prefix[1:], answers[3]] == [1525, 10, 1465, 32001]
    assert seqio_vocabulary.encode("negative <extra_id_99> <extra_id_93>") == [answers[1], answers[2], answers[8]]


@pytest.mark.parametrize("prompt", PROMPTS)
def test_special_tokens_in_users_text_stay_text(encode, prompt):
    text = "x <extra_id_1> </s> <pad> story: {a}"
    order, _ = encode(Query.of(text, f"{text} ends before {text}"), prompt=prompt)
    assert order.tokens[-1] == 1
    assert all(1 < token < 32000 for token in order.tokens[:-1])


@pytest.mark.parametrize("stop", [".", ""])
@pytest.mark.parametrize("prompt", PROMPTS)
def test_a_long_story_keeps_the_question_and_the_events_sentences(encode, pieces, prompt, stop):
    rng = random.Random(0)
    for _ in range(10):
        sentences = [f"The clock struck {number} that day{stop}" for number in range(200)]
        first, second = sorted(rng.sample(range(200), 2))
        sentences[first], sentences[second] = f"Then Ada painted the fence{stop}", f"Then Bo sold his violin{stop}"
        query = Query.of(" ".join(sentences), "violin playing starts after painting")
        order, _ = encode(query, prompt=prompt, window=200)
        text = pieces.decode(order.tokens)
        assert order.truncated
        assert 120 < len(order.tokens) <= 200
        assert order.tokens[-1] == 1
        assert "violin playing" in text
        story = text.replace("violin playing", "")
        assert story.index("painted") < story.index("violin")


def test_one_endless_word_is_cut_to_fit(encode):
    order, _ = encode(Query.of("xq" * 5000, "a starts before b"), window=64)
    assert (len(order.tokens), order.truncated) == (64, True)


def test_events_that_overflow_the_window_are_refused(encode):
    with pytest.raises(InputError, match="Shorten its events"):
        encode(Query.of(STORY, "word " * 60 + "starts before b"), window=64)


def test_a_question_without_a_story_may_fill_the_window(vocabulary):
    def encoded(window):
        encoder = QuestionEncoder(ModelSpec(), vocabulary, window)
        return encoder.encode(encoder.duration_question(STORY, "Mia bought flour"))

    whole = encoded(512)
    assert encoded(len(whole.tokens)) == whole
    with pytest.raises(InputError, match="Shorten its events"):
        encoded(len(whole.tokens) - 1)


@pytest.mark.parametrize(
    ("event", "index"), [("Chad looked for his cap", 1), ("Tom's friend didn't come", 2), ("the music festival", 0)]
)
def test_first_verb(event, index):
    assert first_verb_index(event) == index


def test_first_verbs_mostly_agree_with_the_authors_markers(corpora):
    lines = (corpora / "tracie/iid-symbolic-format/train.txt").read_text().splitlines()
    marked = {cell.removeprefix("event:").split(" story:")[0] for line in lines for cell in line.split("\t")[2:4]}
    events = [event.split() for event in marked if "<extra_id_1>" in event]
    agree = [first_verb_index(" ".join(e).replace("<extra_id_1>", "")) == e.index("<extra_id_1>") for e in events]
    assert sum(agree) / len(agree) > 0.92
