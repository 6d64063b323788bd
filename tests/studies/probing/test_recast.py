import collections
import itertools
import json

import pytest

from symtime_jax.core.errors import InputError
from symtime_jax.datasets.event_pairs import Corpus, EventPair, Mention, Place, read_corpus
from symtime_jax.studies.probing.recast import RELATIONS, claims, event_phrase, parse_words, recast
from tests.helpers import PAIRS

WORDS = ("Tom", "paid", "and", "left", ".")


def corpus(*labels, words=WORDS):
    events = Mention(words, 1, 2), Mention(words, 3, 4)
    return Corpus("a", tuple(EventPair(*events, label, Place("a", line)) for line, label in enumerate(labels, 1)))


def test_the_eight_hypotheses_of_a_pair():
    examples = recast(corpus("IS_INCLUDED")).examples
    assert {example.story for example in examples} == {"Tom paid and left ."}
    assert [(example.hypothesis, example.holds) for example in examples] == [
        ("The paying started before the leaving started.", False),
        ("The paying started before the leaving ended.", True),
        ("The paying ended before the leaving started.", False),
        ("The paying ended before the leaving ended.", True),
        ("The leaving started before the paying started.", True),
        ("The leaving started before the paying ended.", True),
        ("The leaving ended before the paying started.", False),
        ("The leaving ended before the paying ended.", False),
    ]


@pytest.mark.parametrize(
    ("relation", "dense", "truths"),
    [
        ("BEFORE", False, "11110000"),
        ("IAFTER", False, "00001101"),
        ("BEGINS", False, "01010100"),
        ("ENDED_BY", False, "11000100"),
        ("DURING", False, "11010100"),
        ("IDENTITY", False, "01000100"),
        ("BEFORE", True, "111000"),
        ("AFTER", True, "000111"),
    ],
)
def test_what_each_relation_entails(relation, dense, truths):
    assert "".join(str(int(claim.holds)) for claim in claims(relation, dense)) == truths


@pytest.mark.parametrize(("relation", "dense"), list(itertools.product(RELATIONS, (False, True))))
def test_no_two_end_points_are_each_before_the_other(relation, dense):
    held = {claim[:3] for claim in claims(relation, dense) if claim.holds}
    assert held
    assert not held & {(1 - subject, other_point, point) for subject, point, other_point in held}


def test_vague_makes_a_corpus_dense_and_what_has_no_rule_is_reported():
    examples, vague, problems = recast(corpus("BEFORE", "VAGUE", "OVERLAP"))
    assert (len(examples), vague) == (6, 1)
    assert [(problem.kind, problem.place.line) for problem in problems] == [("relations with no rule", 3)]
    assert len(recast(corpus("BEFORE", "VAGUE"), dense=False).examples) == 8
    with pytest.raises(InputError, match="no relation to recast"):
        recast(corpus("VAGUE"))
    with pytest.raises(InputError, match="not English"):
        recast(corpus("BEFORE", words=("Il", "paya", "et", "partit")))


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("She *wrote a letter .", "the writing"),
        ("She did n't *go home .", "the not going"),
        ("She *bought a red boat and he bought a car .", "the buying a red boat"),
        ("She *bought it and he bought a car .", "the buying"),
        ("He was too *afraid to jump .", "the being too afraid"),
        ("The plan *was not a success , they said .", "the being not a success"),
        ("A huge *explosion shook the town .", "the huge explosion"),
    ],
)
def test_event_phrases(text, phrase):
    words = tuple(text.replace("*", "").split())
    index = text.partition("*")[0].count(" ")
    sentence = parse_words([words])[words]
    assert event_phrase(Mention(words, index, index + 1), sentence, [sentence]) == phrase


def test_the_command_prints_json_lines(symtime):
    outcome = symtime("recast", PAIRS / "test.txt")
    assert json.loads(outcome.out.splitlines()[6]) == {
        "passage": "test.txt:2",
        "premise": "The ship sailed on Tuesday . It docked on Saturday .",
        "hypothesis": "The sailing started before the docking started.",
        "label": "entailed",
    }
    assert "Wrote 72 hypotheses, and left out 1 vague" in outcome.err


@pytest.mark.parametrize(
    ("theirs", "ours"), [("te3", "tempeval3/te3-platinum"), ("tbdense", "tlink_probing/EN-TB-Dense/test.txt")]
)
def test_the_authors_recasts_agree_with_ours(corpora, theirs, ours):
    def key(premise, hypothesis):  # The two sides split words differently, and may order two sentences so too.
        return "".join(sorted(filter(str.isalpha, premise))), hypothesis

    labels = collections.defaultdict(set)
    for example in recast(read_corpus(ours, corpora)).examples:
        labels[key(example.story, example.hypothesis)].add("entailed" if example.holds else "not-entailed")
    [file] = (corpora / "temporal_nli").glob(f"*_{theirs}_*test.json")
    rows = json.loads(file.read_text()).values()
    agree = [
        row["true_label"] in found for row in rows if (found := labels.get(key(row["context"], row["hypothesis"])))
    ]
    assert len(agree) > 0.75 * len(rows)
    assert all(agree)
