import pytest

from symtime_jax import InputError, Timeline, build_timeline

STORY = (
    "The database crashed on 11 March 2024 at 14:07. The warning fired at 03:30. Ann restored the service at 15:27. "
    "Bo managed the team from 2019 to 2025. The backup never ran. On 12 March 2024 Ann slept for two days."
)


@pytest.fixture(scope="module")
def timeline(model, tmp_path_factory):
    """Saved and loaded again, so that no answer can need the model."""
    build_timeline(STORY, model=model).save(path := tmp_path_factory.mktemp("saved") / "timeline.json")
    return Timeline.load(path)


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Did the warning fire before the database crashed?", "yes"),
        ("was the service restored prior to the crash", "no"),
        ("Did the crash follow the warning?", "yes"),
        ("The warning started after the database crashed", "no"),
        ("Before the crash, did the warning fire?", "yes"),
        ("Had the warning already fired when Ann restored the service?", "yes"),
        ("Had Bo finished managing the team when the database crashed?", "no"),
        ("Did the database crash while Bo managed the team?", "yes"),
        ("Was Bo still managing the team when the warning fired?", "yes"),
        ("Did the backup run before the crash?", "unknown"),
        ("When did the database crash?", "2024-03-11T14:07"),
        ("When did Bo stop managing the team?", "2025"),
        ("When did the lights flicker?", "unknown"),
        ("How long did Ann sleep?", "2 days"),
        ("How long did Bo manage the team?", "6 years"),
        ("How long between the crash and Ann restoring the service?", "1 hour 20 minutes"),
        ("How long after the warning did the database crash?", "10 hours 37 minutes"),
        ("Which came first, the crash or the warning?", "the warning"),
    ],
)
def test_answers(timeline, question, answer):
    found = timeline.ask(question)
    assert found.answer == answer
    assert found.reason
    assert answer == "unknown" or found.probability > 0.9


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ("What happened before the crash?", ["managed", "fired"]),
        ("What happened after the service was restored?", ["slept"]),
        ("What happened between the warning and Ann restoring the service?", ["crashed"]),
    ],
)
def test_what_happened(timeline, question, words):
    assert [event.word for event in timeline.ask(question).events] == words


def test_an_event_that_is_not_told_is_implicit(timeline, model):
    found = timeline.ask("Did the disk fill up before the database crashed?", model)
    assert '"the disk fill up", so it is treated as implicit' in found.reason
    assert 0.5 <= found.probability < 1


@pytest.mark.parametrize(
    "question", ["Who is Ann?", "Did it crash?", "before", "How long between the and ?", "Which came first, it or ?"]
)
def test_what_cannot_be_understood_gets_an_example(timeline, question):
    with pytest.raises(InputError, match="for example: Did the alarm"):
        timeline.ask(question)
