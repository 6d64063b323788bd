import gzip
import json
import random

import pytest

from benchmarks import propbank_pairs
from symtime_jax import ModelError
from symtime_jax.datasets.fields import parse_example
from symtime_jax.datasets.records import ExtractionSettings
from symtime_jax.extraction.extractor import extract_document
from symtime_jax.syntax import parser as language
from symtime_jax.syntax.sentences import sentence_spans, split_paragraphs, without
from symtime_jax.times.phrases import find_time_phrases
from tests.helpers import CORPUS


def found(text, kind, *fields):
    records = extract_document("d", text).records
    return [tuple(record[name] for name in fields) for record in records if record["kind"] == kind]


@pytest.mark.parametrize(
    ("text", "pairs"),
    [
        ("I bought food before I went to the park.", ["I bought food|before|I went to the park"]),
        ("After opening her curtains, Mia checked for smog.", ["Mia checked for smog|after|Mia opened her curtains"]),
        ("They were freed after being pardoned.", ["They were freed|after|They were pardoned"]),
        ("Before leaving, lock the door.", ["you lock the door|before|you left"]),
        ("She eats an egg before leaving home.", ["She eats an egg|before|She leaves home"]),
        ("After she paid, she rose and went out.", ["she rose|after|she paid", "she went out|after|she paid"]),
        ("After he washed and combed his long grey beard, he slept.", ["he slept|after|he combed his long grey beard"]),
        ("The town was rebuilt after a storm that sank it.", ["The town was rebuilt|after|a storm sank it"]),
        ("Tom, a baker (born in Hull), retired after he won.", ["Tom retired|after|he won"]),
        ("She went to Rome to paint before she married.", ["She went to Rome to paint|before|she married"]),
        ("He stood before the altar.", []),
        ("She takes after the aunt who raised her.", []),
        ("The ship was named after the storm that sank its sister.", []),
        ("He did not eat before he left.", []),
        ("It was not long before she came.", []),
        ("The goal was scored after entering the game.", []),
        ("The band decided after his death that they would go on.", []),
    ],
)
def test_before_and_after(text, pairs):
    assert ["|".join(pair) for pair in found(text, "order", "event_a", "relation", "event_b")] == pairs


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The ship sailed at 20:00 on 31 January. It arrived at 08:00 on 1 February.", ("before", "hours", 12)),
        ("She moved in on March 22nd. She painted the walls on the 25th.", ("before", "days", 72)),
        ("The army attacked on 30 November 1917. It withdrew on 2 February.", ("before", "months", 1536)),
        ("She left on Friday. She had packed on Wednesday.", ("after", "days", 48)),
        ("He joined the firm in 1990. He bought a house in 1995.", ("before", "years", 43800)),
        ("I went to the park on January 2nd. I wrote a review about the trip on the 10th.", ("before", "weeks", 192)),
        ("Tom boiled the water.\n\nThirty minutes later, he drank the tea.", ("before", "minutes", 0.5)),
        ("Tom left the house and came back two hours later.", ("before", "hours", 2)),
        ("She went to bed at 11 pm. The next morning she missed the bus.", ("before", "hours", 9)),
        ("He sold the farm. Two years earlier he had bought it.", ("after", "years", 17520)),
        ("Three days after she left, the letter arrived.", ("after", "days", 72)),
        ("He joined the firm in 1990. He bought a house in March 1990.", None),
        ("He sailed on February 30, 2015. He landed on March 4, 2015.", None),
        ("The mill may have shipped 4120 sacks in 45 minutes. It closed in 1990.", None),
        ("The shop opens at 9 am. It closes at 5 pm.", None),
        ("He left in 1990. He planned to return in 1995.", None),
        ("In 1990, the town had 300 people. In 1995, it built a school.", None),
        ("He won the 1990 cup in 1990. He retired in 1995.", None),
        ("In March 1990, they said that it would open in May 1991.", None),
        ("She ruled ten years before she died.", None),
    ],
)
def test_distances(text, expected):
    assert found(text, "distance", "relation", "unit", "hours") == ([expected] if expected else [])


def test_a_distance_record_hides_its_dates():
    text = "On 3 May 1908, the party left the coast. It rained. They reached the ice, on 19 May, and camped."
    assert found(text, "distance", "story", "event_a", "event_b") == [
        (
            "The party left the coast. It rained. They reached the ice, and camped.",
            "the party left the coast",
            "They reached the ice",
        )
    ]


@pytest.mark.parametrize(
    ("text", "event", "unit", "story"),
    [
        ("She ran for 90 minutes.", "She *ran", "hours", "She ran."),
        ("For 18 months, he had lived in Rome.", "he had *lived in Rome", "years", "He had lived in Rome."),
        (
            "It took her an hour to fix the bike.",
            "she *fixed the bike",
            "hours",
            "It took her some time to fix the bike.",
        ),
        ("She spent a week painting it.", "She *painted it", "weeks", "She spent some time painting it."),
        ("The journey took an hour.", "The journey *took some time", "hours", "The journey took some time."),
        ("The storm lasted three days.", "The storm *lasted", "days", "The storm lasted."),
        ("It rained all night.", "It *rained", "hours", "It rained."),
    ],
)
def test_durations(text, event, unit, story):
    verb_index = [word[0] for word in event.split()].index("*")
    assert found(text, "duration", "event", "verb_index", "unit", "story") == [
        (event.replace("*", ""), verb_index, unit, story)
    ]


@pytest.mark.parametrize(
    "text",
    [
        "He was jailed for ten years.",
        "She ran for a second term.",
        "He had not shaved or washed for three days.",
        "She works for two hours a day.",
        "It was the worst storm for ten years.",
        "Final vows are taken several years after that.",
        "He spent his last years in Rome.",
        "They asked for three days' pay.",
    ],
)
def test_what_is_no_duration(text):
    assert not found(text, "duration", "event")


def test_settings_change_units_and_paragraphs():
    text = "She slept for half an hour.\n\n" + "A long paragraph goes on. " * 5

    def kinds(**settings):
        records = extract_document("d", text, ExtractionSettings(**settings)).records
        return [(record["kind"], record.get("unit")) for record in records]

    assert kinds() == [("duration", "minutes"), ("paragraph", None)]
    assert kinds(unit_boundaries="authors", paragraph_stride=0) == [("duration", "hours")]


def test_only_sentences_that_can_match_are_parsed():
    text = "The sky was grey. After the war he left. It closed in 1990. She waited for an hour."
    assert extract_document("d", text)[1:] == (4, 1)


def test_sentences_hold_every_word_once_whatever_the_marks():
    rng = random.Random(0)
    pieces = [
        "Ann ran.",
        "and",
        "Mr.",
        '"',
        "'",
        "(",
        ")",
        "``",
        "''",
        "Él!",
        "😀",
        "他走了。",
        "\n",
        " ",
        " ",
        "?",
        "4.",
    ]
    for _ in range(2000):
        text = "".join(rng.choices(pieces, k=rng.randrange(12)))
        assert "".join("".join(text[start:end].split()) for start, end in sentence_spans(text)) == "".join(text.split())


def test_sentences_and_paragraphs():
    text = 'Dr. J. Smith came at 3 p.m. on Sept. 4. "Why?" he asked. So did I. It cost 3.5 cents.'
    assert [text[start:end] for start, end in sentence_spans(text)] == [
        "Dr. J. Smith came at 3 p.m. on Sept. 4.",
        '"Why?" he asked.',
        "So did I.",
        "It cost 3.5 cents.",
    ]
    long_line = "word " * 30 + "\n" + "word " * 30 + "end."
    assert split_paragraphs(f"It was\r\n_very_ “late”.[1]\n \n{long_line}\nNext") == [
        'It was very "late".',
        " ".join(long_line.split()),
        "Next",
    ]
    assert without("He left and, in May, returned in June.", [(13, 19), (30, 37)]) == "He left and returned."


def test_shuffled_prose_gives_only_records_that_can_be_trained_on():
    rng = random.Random(0)
    words = " ".join(path.read_text() for path in sorted(CORPUS.iterdir())).split() + list('("),;-') * 8
    runs = [" ".join(words[start : start + rng.randint(1, 9)]) for start in rng.choices(range(len(words)), k=900)]
    records = extract_document("d", " ".join(runs)).records
    assert len([parse_example(record) for record in records]) > 20


def test_a_missing_model_gets_the_command_that_installs_it(monkeypatch):
    monkeypatch.setattr(language, "MODEL", "en_core_web_absent")
    with pytest.raises(ModelError, match="python -m spacy download en_core_web_absent"):
        language.require_model()


def test_pairs_against_propbank(corpora):
    train, dev = (propbank_pairs.count(corpora / f"propbank_ewt_spans/{split}.jsonl.gz") for split in ("train", "dev"))
    scores = propbank_pairs.summary(train + dev)
    assert scores["precision"] >= 85
    assert scores["recall"] >= 60


def test_real_text_keeps_no_label_in_the_models_input(corpora):
    with gzip.open(corpora / "wikipedia/enwiki-recent-00.jsonl.gz", "rt") as lines:
        documents = [json.loads(next(lines)) for _ in range(25)]
    records = [record for each in documents for record in extract_document(each["id"], each["text"]).records]
    distances = [record for record in records if record["kind"] == "distance"]
    assert len(distances) > 20
    for record in distances:
        assert not [
            m for name in ("event_a", "event_b") for m in find_time_phrases(record[name]) if m.dates_event and m.year
        ]


@pytest.mark.parametrize(
    ("text", "event"),
    [
        ("The strike, which lasted two days before the owners gave in, cost a fortune.", "The strike lasted"),
        ("The war lasted six years before the king surrendered.", "The war lasted"),
    ],
)
def test_a_duration_before_a_clause_is_not_that_clauses(text, event):
    assert [each["event"] for each in extract_document("a", text).records if each["kind"] == "duration"] == [event]
