import numpy as np
import pytest
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import LinearSVC

from symtime_jax.core.metrics import Bootstrap
from symtime_jax.datasets.event_pairs import Corpus, EventPair, Mention, Place, read_corpus
from symtime_jax.studies.probing import probes as statistics
from symtime_jax.studies.probing.probes import Prober, Task, fit_and_predict
from symtime_jax.studies.probing.results import EVENTS, ProbeSettings


def corpus(name, labels):
    sentences = [(name, str(line)) for line in range(len(labels))]
    pairs = (
        EventPair(Mention(words, 0, 1), Mention(words, 1, 2), label, Place(name, line))
        for line, (words, label) in enumerate(zip(sentences, labels, strict=True), 1)
    )
    return Corpus(name, tuple(pairs))


@pytest.mark.parametrize(("seed", "mentions", "width"), [(0, 30, 50), (1, 80, 10), (2, 5, 5)])
def test_the_probe_is_the_plain_svm(seed, mentions, width):
    rng = np.random.default_rng(seed)
    vectors = rng.normal(size=(2 * mentions, width)) * rng.uniform(0.1, 50, width)
    train, test = rng.integers(mentions, size=(200, 2)), rng.integers(2 * mentions, size=(300, 2))
    labels = (vectors[train].reshape(200, -1) @ rng.normal(size=(2 * width, 4))).argmax(axis=1)
    scaler = MinMaxScaler()
    svm = LinearSVC(dual=False).fit(scaler.fit_transform(vectors[train].reshape(200, -1)), labels)
    expected = svm.predict(scaler.transform(vectors[test].reshape(300, -1)))
    assert np.mean(fit_and_predict(vectors, train, labels, test) == expected) >= 0.99


def test_cross_validation_never_looks_at_the_test_set():
    """Layer 1 tells the labels in training alone, and layer 2 tells them roughly there but exactly in the test."""
    task = Task.of(corpus("train", ["A", "B"] * 60), corpus("test", ["A", "B"] * 100), drop_vague=False)
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(3, len(task.mentions), 4))
    vectors[0, task.train.parts[:, 0], 0] = 9 * task.train.labels
    vectors[1, task.train.parts[:, 0], 0] += 2 * task.train.labels - 1
    vectors[1, task.test.parts[:, 0], 0] = 9 * (2 * task.test.labels - 1)
    system, right = Prober(task, ProbeSettings(), None).probe("m", "encoder", EVENTS, vectors, lambda *_: None)
    assert (system.best_by_cross_validation, system.best_on_test) == (1, 2)
    assert (system.scores[0].cross_validated_f1, system.scores[1].micro_f1) == (1.0, 1.0)
    assert [score.micro_f1 for score in system.scores] == right.mean(axis=1).tolist()


def test_scores_are_split_by_how_many_of_the_events_words_were_seen():
    def pairs(name, *rows):
        split = [(tuple(text.split()), label) for text, label in rows]
        return Corpus(name, tuple(EventPair(Mention(w, 0, 1), Mention(w, 2, 3), x, Place(name, 1)) for w, x in split))

    train = pairs("train", ("said then left", "A"), ("ran and fell", "A"), ("ran and left", "B"))
    test = pairs("test", ("Left or ran", "A"), ("fell or said", "B"), ("then he fell", "A"), ("sang and ate", "B"))
    task = Task.of(train, test, drop_vague=False)
    assert task.seen_events().tolist() == [2, 2, 1, 0]
    [score] = Prober(task, ProbeSettings(), None).majority().system.scores
    assert score.by_seen_words == {"neither": 0.0, "one": 1.0, "both": 0.5}


def test_shuffled_labels_teach_nothing():
    task = Task.of(corpus("train", list("ABCD") * 100), corpus("test", list("ABCD") * 100), drop_vague=False)
    vectors = np.random.default_rng(0).normal(size=(1, len(task.mentions), 40))
    for split in (task.train, task.test):
        vectors[0, split.parts[:, 0], split.labels] += 6
    system, _ = Prober(task, ProbeSettings(), None).probe("m", "static", EVENTS, vectors, lambda *_: None)
    assert system.scores[0].micro_f1 > 0.95
    assert system.shuffled_f1 < 0.4


def test_the_majority_is_the_training_sets_and_a_new_label_counts_as_wrong():
    train, test = corpus("train", ["A", "A", "B", *["VAGUE"] * 3]), corpus("test", ["A", "B", "B", "NEW", "VAGUE"])
    for drop_vague, share in ((False, 1 / 5), (True, 1 / 4)):
        task = Task.of(train, test, drop_vague)
        assert Prober(task, ProbeSettings(), None).majority().system.scores[0].micro_f1 == share
        assert [(problem.kind, problem.place.line) for problem in task.problems()] == [("labels unseen in training", 4)]


@pytest.mark.parametrize(("name", "share"), [("EN-TB-Dense", 0.447), ("EN-TimeBank", 0.321), ("FR-TimeBank", 0.216)])
def test_the_majority_baselines_are_the_papers(corpora, name, share):
    task = Task.of(*(read_corpus(f"tlink_probing/{name}/{split}.txt", corpora) for split in ("train", "test")), False)
    assert round(Prober(task, ProbeSettings(), None).majority().system.scores[0].micro_f1, 3) == share


def test_per_label_f1():
    scores = statistics.per_label_f1(np.array([0, 0, 1, 2]), np.array([0, 1, 1, 3]), "ABCD")
    assert scores == pytest.approx({"A": 2 / 3, "B": 2 / 3, "C": 0})


def test_mcnemar_reads_only_the_disagreements():
    first, second = np.array([True] * 9 + [False] + [True] * 50), np.array([False] * 9 + [True] * 51)
    assert statistics.mcnemar(first, second) == statistics.mcnemar(second, first) == pytest.approx(22 / 1024)
    assert statistics.mcnemar(first, first) == 1


def test_pairs_of_one_sentence_do_not_narrow_the_interval():
    right = np.arange(400) % 2 == 0
    low, high = Bootstrap(np.arange(400), seed=0).interval(right)
    assert (low, high) == pytest.approx((0.451, 0.549), abs=0.006)  # 1.96 standard errors.
    assert Bootstrap(np.arange(400).repeat(5), seed=0).interval(right.repeat(5)) == (low, high)
