"""Questions to timelines of symtime-reader, with the real sentence encoder and pointer."""

import dataclasses
import functools
import random

import numpy as np
import pytest

from symtime_jax import InputError, Timeline, build_timeline
from symtime_jax.inference import pointer, sentence_encoder
from symtime_jax.timeline.ask.queries import Way, read_question
from tests.helpers import run_without

TEXTS = {
    "server": "On 3 March 2021 a script removed the directory. The engineers restored the files on 5 March 2021. "
    "The company informed its customers on 9 March 2021. The auditors must submit their report by 30 April 2021.",
    "police": "Rosa was interviewed on 2 May 2020. Tom was arrested on 9 May 2020.",
    "board": "The board accepted Plan 14 on 15 March 2021. It discussed Plan 12 on 22 March 2021.",
    "surgery": "Surgery was performed on 14 March 2022. He was extubated after 6 hours and antibiotics were stopped "
    "after 48 hours. He went home 2 weeks postoperatively.",
    "mara": "On 5 April 2020, Mara's husband passed away. She was symptom-free for one year. "
    "The site went down at 01:10 on 6 April 2020 and came back at 01:40.",
    "court": "Lee filed a complaint against Acme on 4 June 2018. Lee alleges that Acme changed the locks "
    "on 2 May 2018. The court dismissed the action on 20 October 2019. Lee appealed on 12 November 2019.",
    "strike": "The strike began on 3 March 2021. Ann phoned Bo on 5 March 2021. The strike ended on 9 March 2021.",
}


@functools.cache
def timeline_of(name):
    return build_timeline(TEXTS[name])


@pytest.mark.parametrize(
    ("name", "question", "answer"),
    [
        ("server", "When was the folder deleted?", "2021-03-03"),
        ("server", "In which month were the clients told?", "2021-03"),
        ("server", "How many days after the folder was deleted were the clients told?", "6 days"),
        ("server", "Were the clients told before the data was recovered?", "no"),
        ("server", "By when must the auditors hand in the report?", "2021-04-30"),
        ("server", "What is the deadline for the auditors' report?", "2021-04-30"),
        ("police", "When was Tom taken into custody?", "2020-05-09"),
        ("board", "When was Plan 14 approved?", "2021-03-15"),
        ("surgery", "When was the surgery?", "2022-03-14"),
        ("surgery", "When did he have the operation?", "2022-03-14"),
        ("mara", "When did her husband die?", "2020-04-05"),
        ("mara", "How long was the site down?", "30 minutes"),
        ("court", "When was the case thrown out?", "2019-10-20"),
        ("court", "When did Lee sue?", "2018-06-04"),
        ("court", "How soon after the dismissal did Lee appeal?", "23 days"),
        ("court", "Did Lee appeal in 2019?", "yes"),
        ("court", "Did Lee appeal before 1 November 2019?", "no"),
    ],
)
def test_an_answer_comes_with_its_quotation(name, question, answer):
    timeline = timeline_of(name)
    found = timeline.ask(question)
    assert found.answer == answer, found.reason
    assert 0.35 <= found.probability < 1
    assert all(event.citations[0].quotation in found.reason for event in found.events) and found.events


@pytest.mark.parametrize(
    ("name", "question"),
    [
        ("police", "When was Rosa arrested?"),
        ("police", "When was Rosa taken into custody?"),
        ("police", "When was Ann arrested?"),
        ("police", "When was Tom released?"),
        ("police", "At what time was Tom arrested?"),
        ("board", "When was Plan 12 accepted?"),
        ("board", "When was Plan 13 approved?"),
        ("board", "When was Plan 14 rejected?"),
        ("mara", "When did Mara's wife die?"),
        ("mara", "When did Mara get married?"),
        ("server", "How long after the folder was deleted was the server sold?"),
        ("mara", "What happened on 7 April 2020?"),
        ("server", "When was the company founded?"),
        ("server", "When was the folder deleted in 2019?"),
        ("server", "How long did the engineers sleep?"),
        ("strike", "When did Bo phone Ann?"),
        ("court", "When was the appeal decided?"),
        ("court", "When was the appeal heard?"),
        ("server", "When was the script written?"),
    ],
)
def test_what_the_text_does_not_tell_is_unknown(name, question):
    found = timeline_of(name).ask(question)
    assert (found.answer, found.probability) == ("unknown", 0), found.reason


@pytest.mark.parametrize(
    ("name", "question", "words"),
    [
        ("mara", "What happened on 5 April 2020?", ["passed"]),
        ("mara", "What happened first?", ["passed"]),
        ("mara", "What happened at 01:40?", ["came"]),
        ("court", "What happened on 20 October?", ["dismissed"]),
        ("court", "What took place in 2019?", ["dismissed", "appealed"]),
        ("court", "What happened between June 2018 and October 2019?", ["filed", "dismissed"]),
        ("court", "What happened after October 2019?", ["appealed"]),
        ("court", "What did Lee do in 2019?", ["appealed"]),
        ("court", "What happened on the day of the dismissal?", ["dismissed"]),
        ("mara", "What happened the day before the site went down?", ["passed"]),
        ("court", "What happened in the autumn of 2019?", ["dismissed", "appealed"]),
        ("court", "What happened from 19 to 21 October 2019?", ["dismissed"]),
        ("court", "What was the last event?", ["appealed"]),
    ],
)
def test_what_happened(name, question, words):
    assert [event.word for event in timeline_of(name).ask(question).events] == words


@pytest.mark.xfail(reason="An untold step of a treatment can still get the date of a told one.", strict=True)
def test_an_untold_event_that_is_like_a_told_one_is_unknown():
    assert timeline_of("surgery").ask("When were the stitches removed?").answer == "unknown"


def test_a_state_that_is_no_event_has_its_length():
    found = timeline_of("mara").ask("How long was she symptom-free?")
    assert (found.answer, found.reason) == ("1 year", '"She was symptom-free for one year."')


def test_what_is_only_alleged_is_said_to_be():
    timeline = timeline_of("court")
    assert timeline.ask("When did Acme change the locks?").reason.startswith("This is only alleged by Lee")
    assert "(alleged by Lee)" in timeline.ask("What happened in May 2018?").answer


def test_an_estimated_date_is_no_surer_than_its_entry():
    timeline = timeline_of("police")
    entries = tuple(dataclasses.replace(each, basis="estimated", date_probability=0.6) for each in timeline.entries)
    found = dataclasses.replace(timeline, entries=entries).ask("When was Tom arrested?")
    assert (found.answer, found.probability) == ("2020-05-09", 0.6)


def test_the_texts_own_words_need_no_model(monkeypatch):
    monkeypatch.delattr(sentence_encoder, "default_sentence_encoder")
    monkeypatch.delattr(pointer, "default_pointer")
    timeline = dataclasses.replace(timeline_of("strike"))
    asked = "When did Ann phone Bo?", "How long did the strike last?", "Did Ann phone Bo before the strike ended?"
    assert [timeline.ask(question).answer for question in asked] == ["2021-03-05", "6 days", "yes"]


def test_a_timeline_with_no_entries_of_its_own_is_answered():
    timeline = timeline_of("server")
    assert Timeline(timeline.story, timeline.events).ask("When was the folder deleted?").answer == "2021-03-03"


def test_every_answer_about_order_agrees_with_the_chronology():
    timeline = timeline_of("court")
    names = {"changed": "Acme changed the locks", "filed": "Lee sued", "dismissed": "the case was thrown out"}
    told = [names[entry.word] for entry in timeline.entries if entry.word in names]
    for first, second in np.ndindex(3, 3):
        if first != second:
            found = timeline.ask(f"Is it true that {told[first]} before {told[second]}?")
            assert found.answer == ("yes" if first < second else "no")


def test_any_words_get_a_reply_or_a_clear_error():
    draw, timeline = random.Random(0), timeline_of("court")
    openings = "When did|How long after|How long was|What happened|Did|By when|Which came first,|What was the"
    pieces = "Lee|the court|appeal|before|after|and|or|did|in 2019|on 31 February|at 9:30|between|first|end|it|é|,|3.1"
    for _ in range(150):
        question = " ".join([draw.choice(openings.split("|")), *draw.choices(pieces.split("|"), k=draw.randint(1, 6))])
        try:
            queries = read_question(question)
        except InputError:
            continue
        if queries[0].way != Way.ORDER:  # That may ask symtime-base.
            assert 0 <= timeline.ask(question).probability < 1, question


@pytest.mark.parametrize(
    ("question", "way", "slots"),
    [
        ("Roughly how long after takeoff did the jet crash?", Way.APART, ["takeoff", "did the jet crash"]),
        ("How long before the crash did he land?", Way.APART, ["did he land", "the crash"]),
        ("How many days separated the two letters?", Way.APART, ["the first letters", "the second letters"]),
        ("What was the date of the hearing?", Way.WHEN, ["the hearing"]),
        ("When he came home, had the rain stopped?", Way.ORDER, ["had the rain stopped", "he came home"]),
        ("Did the fire or the flood come first?", Way.WHICH, ["Did the fire", "the flood"]),
        ("What happened at the hearing?", Way.AROUND, ["the hearing"]),
        ("Did anything happen on 5 May?", Way.PERIOD, []),
        (
            "How long after the suit was filed was the shop searched?",
            Way.APART,
            ["the suit was filed", "was the shop searched"],
        ),
        ("How long between the move to Rome and the sale?", Way.APART, ["the move to Rome", "the sale"]),
        (
            "Once the cause was known, how long did it take to mend the pump?",
            Way.APART,
            ["the cause was known", "mend the pump"],
        ),
        ("How far into the meeting did Ann leave?", Way.APART, ["the meeting", "did Ann leave"]),
        ("He died how many days after the fall?", Way.APART, ["the fall", "He died"]),
        ("According to the log, when did the pump fail?", Way.WHEN, ["did the pump fail"]),
        (
            "Had he read the letter by his last day at work?",
            Way.ORDER,
            ["Had he read the letter", "his last day at work"],
        ),
        ("What went on in May 2018, when he fell ill?", Way.PERIOD, []),
    ],
)
def test_readings(question, way, slots):
    query = read_question(question)[0]
    assert (query.way, [slot.words for slot in query.slots]) == (way, slots)


@pytest.mark.parametrize(
    ("line", "answer"),
    [('date "removed the directory" 2 March 2021', "2021-03-02"), ('drop "removed the directory"', "unknown")],
)
def test_a_correction_outweighs_the_text(line, answer):
    timeline = build_timeline(TEXTS["server"], corrections=f"# symtime corrections, version 2\n{line}")
    assert timeline.ask("When was the folder deleted?").answer == answer


def test_an_event_takes_no_date_from_another_source():
    timeline = build_timeline({"a": TEXTS["police"], "b": "The pump broke down. A fitter mended it."})
    assert timeline.ask("When was the pump repaired?").answer == "unknown"


def test_the_encoder_agrees_with_transformers_however_texts_are_packed():
    transformers = pytest.importorskip("transformers")
    name, revision = sentence_encoder.SENTENCE_ENCODER.split("@")
    texts = ["the folder was deleted", "A script removed the directory on 3 March.", "pump"]
    network = transformers.AutoModel.from_pretrained(name, revision=revision)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, revision=revision)
    for text, vector in zip(texts, sentence_encoder.default_sentence_encoder().vectors(texts), strict=True):
        theirs = network(**tokenizer(text, return_tensors="pt")).last_hidden_state[0].mean(0).detach().numpy()
        np.testing.assert_allclose(vector, theirs / np.linalg.norm(theirs), atol=1e-4)


IN_OTHER_WORDS = "When was the folder deleted?", "When were the clients told?", "When did the roof collapse?"


def test_eight_bits_answer_as_float32_does_whatever_was_asked_before():
    pytest.importorskip("onnxruntime")

    def replies(questions, dtype):
        timeline = dataclasses.replace(timeline_of("server"))
        return {question: timeline.ask(question, dtype=dtype) for question in questions}

    exact, rounded = replies(IN_OTHER_WORDS, "float32"), replies(IN_OTHER_WORDS, "int8")
    assert [reply.answer for reply in rounded.values()] == ["2021-03-03", "2021-03-09", "unknown"]
    for question, reply in rounded.items():
        assert reply.probability == pytest.approx(exact[question].probability, abs=0.08)
    assert replies(IN_OTHER_WORDS[::-1], "int8") == rounded


def test_a_saved_timeline_is_asked_in_eight_bits_without_jax(tmp_path):
    pytest.importorskip("onnxruntime")
    dataclasses.replace(timeline_of("server")).ask(IN_OTHER_WORDS[0], dtype="int8")  # It converts the models.
    timeline_of("server").save(tmp_path / "server.json")
    asked = run_without(["jax"], "symtime_jax", "ask", tmp_path / "server.json", IN_OTHER_WORDS[0], "--dtype=int8")
    assert asked.startswith("2021-03-03")
