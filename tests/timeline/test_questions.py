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
    assert answer == "unknown" or 0.7 <= found.probability < 1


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


PUMP = "The pump failed on 3 March 2021."
PUMPS = f"{PUMP} Bo left on 1 May 2021. The pump failed again on 9 June 2021."


def test_another_thing_gets_no_answer(model):
    found = build_timeline(PUMP, model=model).ask("When did the valve fail?")
    assert (found.answer, found.reason) == ("unknown", 'No event in the text fits "the valve fail".')


def test_where_several_events_fit_they_are_named(model):
    timeline = build_timeline(PUMPS, model=model)
    for question in ("When did the pump fail?", "Did the pump fail before Bo left?"):
        found = timeline.ask(question)
        assert found.answer == "unknown" and "2021-03-03" in found.reason and "2021-06-09" in found.reason
    for question in ("When did the pump first fail?", "When did the pump fail in March?"):
        assert timeline.ask(question).answer == "2021-03-03"
    with pytest.raises(InputError, match=r'2 events fit "pump": "The pump failed.*" \(2021-03-03\);'):
        timeline.find("pump")


def test_an_end_is_not_given_for_a_start(model):
    timeline = build_timeline("The strike ended on 3 March 2021.", model=model)
    assert [timeline.ask(f"When did the strike {verb}?").answer for verb in ("end", "begin")] == [
        "2021-03-03",
        "unknown",
    ]


def test_a_disputed_date_comes_with_its_conflict(model):
    found = build_timeline({"a": PUMP, "b": PUMP.replace("3", "4")}, model=model).ask("When did the pump fail?")
    assert found.probability == 0.5 and "3 March" in found.reason and "4 March" in found.reason


def test_zones_count_in_the_order_and_in_amounts(model, tmp_path):
    story = "The pump failed at 10:00 ET on 3 July 2024. The alarm rang at 14:30 UTC on 3 July 2024."
    build_timeline(story, model=model).save(tmp_path / "saved.json")
    timeline = Timeline.load(tmp_path / "saved.json")
    assert [event.earliest for event in timeline.events] == ["2024-07-03T10:00-04:00", "2024-07-03T14:30+00:00"]
    assert timeline.ask("How long after the pump failed did the alarm ring?").answer == "30 minutes"
    timeline.save(tmp_path / "saved.tml")
    assert 'value="2024-07-03T14:00Z"' in (tmp_path / "saved.tml").read_text()


@pytest.mark.parametrize(
    ("story", "note"),
    [("It failed at 10:00 ET. It ran at 14:30 UTC.", "winter time"), ("It failed at 10:00 CHAST.", "no known zone")],
)
def test_a_zone_that_cannot_be_settled_is_noted(model, story, note):
    assert note in " ".join(build_timeline(story, model=model).notes)
