import itertools

import pytest

from symtime_jax import InputError, SymTime, build_timeline
from symtime_jax.documents.layout import lay_out
from symtime_jax.syntax.parsed_document import find_sentences, goes_on


def read_story(story):
    parsed = find_sentences(lay_out(story)).with_parses()
    return parsed.with_events(set(parsed.clause_heads()))


def texts(story):
    return [event.text for event in read_story(story).events]


@pytest.mark.parametrize(
    ("story", "events"),
    [
        ("Ann opened the door and fed the cat.", ["Ann opened the door", "Ann fed the cat"]),
        ("Ann wanted to swim. If it rains, she will stay. Did she swim?", ["Ann wanted to swim"]),
        ('"I lost my hat!" cried Ann. She went home.', ['Ann cried "I lost my hat!"', "She went home"]),
        ("Ann sold the boat that she had built.", ["Ann sold the boat that she had built", "she had built the boat"]),
        ("Ann goes home\nAnn locked the shop.", ["Ann locked the shop"]),
        ('Bo said, "Where?" Ann said, "Here."', ['Bo said "Where?"', 'Ann said "Here."']),
        ("Ann said: I lost my hat.", ['Ann said "I lost my hat."']),
        ('"Can we help?" asked Ann and Bo.', ['Ann and Bo asked "Can we help?"']),
        ('Bo never says, "Thank you."', ['Bo never says "Thank you."']),
        ('Bo said, "Go home. Ann said, "No." She left.', ['Bo said "Go home."', 'Ann said "No."', "She left"]),
        ("It was raining. The old phone rang. A red bus.", ["It was raining", "The old phone rang"]),
        ("The phone rang. The sun set.", ["The phone rang", "The sun set"]),
        (
            "The cold room warmed to 14 degrees on 7 April, and staff threw away two pallets of milk the next day.",
            ["The cold room warmed to 14 degrees on 7 April", "staff threw away two pallets of milk the next day"],
        ),
        ("Ann waited and waited.", ["Ann waited"]),
        ("They ate the cake. After eating, they went home.", ["They ate the cake", "they went home"]),
        ("Ann locked\nthe shop.", ["Ann locked the shop"]),
        (
            'Tom cut a 6" plank. He sanded it. He cut a 4" plank.',
            ['Tom cut a 6" plank', "He sanded it", 'He cut a 4" plank'],
        ),
        ('Bo said, "Go. He left. She stayed.', ['Bo said "Go."', "He left", "She stayed"]),
        ("Tom wrote =SUM(A1) today.", ["Tom wrote =SUM(A1) today"]),
    ],
)
def test_the_events_of_a_story(story, events):
    assert texts(story) == events


@pytest.mark.parametrize(
    ("story", "first", "second", "relations"),
    [
        ("Ann left after she paid the bill.", "paid", "left", ["before"]),
        ("Before Ann left, she paid the bill.", "paid", "left", ["before"]),
        ("Ann ate lunch. Then she washed the car.", "ate", "washed", None),
        ("On Sunday Ann sold the car. On Monday she bought a bike.", "sold", "bought", None),
        ("Ann sold the car in 1999. She bought it in 1990.", "bought", "sold", None),
        ("Ann reached the gate. She had left her passport in the taxi.", "passport", "reached", ["before"]),
        ("When Ann came home, the door was open. Bo had broken the lock.", "broken", "came home", ["before"]),
        ("Bo arrived while Ann was cooking.", "cooking", "arrived", ["contains", "overlaps", "finished by"]),
        ("Ann slept for two hours. Three days later, she won the race.", "slept", "won", ["before"]),
        ("Ann travelled for two years. Three days later, she met Bo.", "travelled", "met", ["contains"]),
    ],
)
def test_what_the_text_states_outweighs_the_model(model, story, first, second, relations):
    timeline = build_timeline(story, model=model)
    assert timeline.find(first).start < timeline.find(second).start
    assert timeline.find(first).confidence == 1
    assert relations is None or timeline.relation(first, second) in relations


def test_a_stated_duration_is_kept(model):
    [event] = build_timeline("Ann slept for two hours.", model=model).events
    assert (event.duration, event.duration_is_stated, event.start, event.doubtful) == ("hours", True, 0, False)


@pytest.mark.parametrize("story", ["They were friends who played for two hours.", "Ann decided to stay for two weeks."])
def test_the_duration_of_an_inner_clause_is_not_the_events(model, story):
    [event] = build_timeline(story, model=model).events
    assert not event.duration_is_stated


def test_a_saying_is_short_whatever_it_says(model):
    [event] = build_timeline('Ann said, "I lived there for ten years."', model=model).events
    assert (event.duration, event.duration_is_stated) == ("minutes", False)


@pytest.mark.parametrize(
    ("story", "is_background"),
    [
        ("Bo had broken the lock.", False),
        ("Ann was tired.", True),
        ("It was raining.", True),
        ("Bo had been digging.", True),
    ],
)
def test_states_and_what_is_in_progress_go_on(story, is_background):
    verb = read_story(story).events[0].verb
    assert goes_on(verb) == is_background


def test_implicit_events_stand_among_the_told_ones(model):
    timeline = build_timeline("Ann woke up.\n\nShe  fed the cat.", ["The cat ate.", "The cat ate", "Ann slept"], model)
    words = {event.text: [timeline.story[a:b] for a, b in event.spans] for event in timeline.events}
    assert words == {
        "Ann woke up": ["Ann woke up"],
        "She fed the cat": ["She fed the cat"],
        "The cat ate": [],
        "Ann slept": [],
    }
    assert all(event.implicit == (not event.spans) for event in timeline.events)
    assert all(a.start < b.start for a, b in itertools.pairwise(timeline.events))
    with pytest.raises(InputError, match='2 events fit "ann"'):
        timeline.find("ann")


def test_an_implicit_event_stays_as_it_was_typed(model):
    assert build_timeline("Ann ran.", "Ann typed a[1] _here_", model).find("typed").text == "Ann typed a[1] _here_"


def test_a_question_model_has_a_limit_on_events_and_a_reader_has_none(model, tiny_reader):
    story = "".join(f"Ann ran in {year}. " for year in range(2099, 898, -1))
    with pytest.raises(InputError, match="1,201 events, and the limit is 1,200"):
        build_timeline(story, model=model)
    dates = [event.date for event in build_timeline(story, model=SymTime.load(tiny_reader)).events if event.date]
    assert dates == sorted(dates)


def test_questions_grow_linearly_with_the_story(model):
    for sentences in (20, 100):
        before = model.questions_computed
        timeline = build_timeline(" ".join(f"Ann counted {n} hens." for n in range(sentences)), model=model)
        assert len(timeline.events) == sentences
        assert model.questions_computed - before < 16 * sentences


@pytest.mark.parametrize(
    ("story", "events", "message"),
    [
        (" \n", [], "the story is empty"),
        ("From: Ann", [], "No event was found"),
        ("Ann ran.", [" "], "the event is empty"),
        ("Ann ran. " * 60_000, [], "the limit is 500,000"),
        ("Ann ran.", list(map(str, range(21))), "the limit is 20"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_has_no_timeline_is_refused_before_the_model_is_asked(story, events, message):
    with pytest.raises(InputError, match=message):
        build_timeline(story, events, model=NotImplemented)
