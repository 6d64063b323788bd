"""What the text states holds, whatever the model guesses."""

import random

import numpy as np
import pytest

from symtime_jax import Citation, TimelineEvent, build_timeline
from symtime_jax.timeline.building import place_events
from symtime_jax.timeline.event_graph import EventDate, EventGraph, EventLink, PairScores, Statement
from symtime_jax.timeline.export.scale import scale_of
from symtime_jax.times.calendar import DAY, Civil, Grain, Moment


@pytest.mark.parametrize(
    ("story", "dates"),
    [
        ("The server crashed at 14:00. The backup ran at 09:00.", {"ran": "T09:00", "crashed": "T14:00"}),
        ("Jobs opens WWDC 2005\n\nHe founded the firm. He left in 1985.", {"left": "1985"}),
        ("She did not report the theft until 4 May 2020.", {"report": "2020-05-04"}),
        ("14/02/2023 18:22 - Tom paid the deposit yesterday.", {"paid": "2023-02-13"}),
        ("LIMA, Oct 3, 2022 (Wire) - Miners ended their strike on Sunday.", {"ended": "2022-10-02"}),
        ("It tripped at 02:50. The alarm sounded twenty minutes later.", {"tripped": "T02:50", "sounded": "T03:10"}),
        (
            "Bo was admitted on 14 May 2023. Three days before admission he developed a cough.",
            {"developed": "2023-05-11", "admitted": "2023-05-14"},
        ),
        (
            "They approved it on 14 May 2021, six weeks after we applied.",
            {"applied": "2021-04-02", "approved": "2021-05-14"},
        ),
        (
            "On August 3, 1990, six days after Ann and Bo began distributing union cards, the firm issued a letter.",
            {"began": "1990-07-28", "issued": "1990-08-03"},
        ),
        (
            "It crashed on 23 June 2024. Bo inspected it on 7 June 2024, 15 flight hours before the crash.",
            {"inspected": "2024-06-07", "crashed": "2024-06-23"},
        ),
        ("## 1999\nAnn sold the car.\n\n## 1990\nAnn bought a bike.", {"bought": "1990", "sold": "1999"}),
        (
            "| Date | What |\n|--|--|\n| 2020-03-04 | Bo signed it |\n| 2020-01-02 | Ann drafted it |",
            {"drafted": "2020-01-02", "signed": "2020-03-04"},
        ),
        (
            "[2024-05-02 10:40] ERROR the worker restarted\n[2024-05-02 09:10] INFO the queue drained",
            {"drained": "2024-05-02T09:10", "restarted": "2024-05-02T10:40"},
        ),
        (
            "From: Bo\nDate: Tue, 4 May 2021 09:00\n\nWe will ship it tomorrow. Ann tested it yesterday.",
            {"tested": "2021-05-03", "ship": "2021-05-05"},
        ),
    ],
)
def test_dates_and_their_order(model, story, dates):
    events = build_timeline(story, model=model).events
    assert [(story[slice(*event.head)], event.date) for event in events if event.date] == list(dates.items())


def test_each_placement_has_its_reason_and_an_undated_event_its_limits(model):
    story = (
        "Ann left on 3 May 2020. Then she cried. She returned on 9 May 2020 after she cried a lot. Bo came a day later."
    )
    timeline = build_timeline(story, model=model)
    left, came = timeline.find("left"), timeline.find("came")
    assert (left.basis, left.reason, left.citations[0].quotation) == (
        "stated",
        '"on 3 May 2020"',
        "Ann left on 3 May 2020.",
    )
    assert (came.date, came.basis, came.reason) == ("2020-05-10", "derived", 'From "on 9 May 2020", then "a day later"')
    assert (timeline.find("she cried").earliest, timeline.find("a lot").latest) == ("2020-05-03", "2020-05-09")


def test_an_end_is_stated_or_is_the_start_and_the_duration(model):
    story = (
        "Ann taught from 1955 to 1986. She married in 1958. On 1 May 1990 she sailed for ten days. She died in 1999."
    )
    timeline = build_timeline(story, model=model)
    assert (timeline.find("taught").until, timeline.find("sailed").until) == ("1986", "1990-05-11")
    assert (timeline.relation("taught", "married"), timeline.relation("taught", "sailed")) in [
        (overlap, "before") for overlap in ("contains", "overlaps")
    ]


def test_statements_that_contradict_each_other_are_both_quoted(model):
    timeline = build_timeline("Bo paid on 9 May 2020. Three days later he left on 2 May 2020.", model=model)
    [conflict] = timeline.conflicts
    assert {each.quotation[:7] for each in conflict.citations} == {"Bo paid", "Three d"}
    assert [event.date for event in timeline.events] == ["2020-05-02", "2020-05-09"]


def test_denials_plans_headings_and_ambiguous_dates_are_not_lost(model):
    timeline = build_timeline("Ann goes home\nAnn never paid. She left on 04/03/2021. She will return.", model=model)
    assert [event.text for event in timeline.not_happened] == ["Ann never paid"]
    assert [event.date for event in timeline.events] == [None]
    assert ["ambiguous" in timeline.notes[0], "Ann goes home" in timeline.notes[1]] == [True, True]
    assert build_timeline("She will return on 4 May 2030.", model=model).events[0].planned


def random_account(rng, is_true):
    count = rng.randint(1, 14)
    days = [Civil(2000).seconds + DAY * day for day in rng.sample(range(900), count)]
    said = [Statement(str(number), Citation("", 0, 0, str(number))) for number in range(60)]
    account = EventGraph("", [TimelineEvent(str(number), False, 0, 0, None, False, 0, ()) for number in range(count)])
    for event in rng.choices(range(count), k=count // 2):
        moment = Moment(days[event] if is_true else rng.choice(days), Grain.DAY)
        account.dates.append(
            EventDate(event, moment.coarsened(rng.choice([Grain.YEAR, Grain.MONTH, Grain.DAY])), said.pop())
        )
    for _ in range(count - 1):
        a, b = sorted(rng.sample(range(count), 2), key=days.__getitem__ if is_true else lambda _: 0)
        apart = abs(days[b] - days[a])
        account.links.append(EventLink(a, b, said.pop(), *rng.choice([(), (apart, apart + DAY)])))
    pairs = np.array([(a, b) for a in range(count) for b in range(a)], int).reshape(-1, 2)
    starts = np.array([rng.choice([0, 1, rng.random()]) for _ in pairs])
    both = np.concatenate([starts, 1 - starts])
    account.guesses = PairScores(np.concatenate([pairs, pairs[:, ::-1]]), both, both, np.zeros(len(both), int))
    return account


@pytest.mark.parametrize("seed", range(40))
def test_no_guess_overrides_a_statement(seed):
    account = random_account(random.Random(seed), is_true=True)
    timeline = place_events(account)
    events = {int(event.text): event for event in timeline.events}
    assert not timeline.conflicts
    assert all(events[link.anchor].start < events[link.event].start for link in account.links)
    assert not any(b.surely_precedes(a) for a in timeline.events for b in timeline.events if a.start < b.start)


@pytest.mark.parametrize("seed", range(40))
def test_any_statements_give_a_timeline_that_can_be_drawn(seed):
    timeline = place_events(account := random_account(random.Random(seed), is_true=False))
    assert len({event.start for event in timeline.events}) == len(account.events)
    assert all(len(conflict.citations) > 1 for conflict in timeline.conflicts)
    assert all(0 <= bar.low <= bar.left <= bar.right <= 1 for bar in scale_of(timeline.events).bars)


def test_the_calendar_is_to_scale_but_for_its_folds():
    dates = ["1900-01-01", "2020-05-01", "2020-05-03", "2020-05-07", "2020-05-09"]
    scale = scale_of(
        [TimelineEvent("", False, n, n + 1, None, False, 1, (), date=date) for n, date in enumerate(dates)]
    )
    first, second, third, _ = np.diff([bar.left for bar in scale.bars])
    assert (third, len(scale.folds)) == (pytest.approx(2 * second), 1)
    assert first < 4 * third


@pytest.mark.parametrize(
    ("story", "created", "reason"),
    [
        ("- 2022-06-08 01:00: Ann woke\n- 03:10: Bo left", None, 'From "2022-06-08 01:00", then "03:10"'),
        ("## 4 May 2020\nBo left.", None, 'From "4 May 2020"'),
        ("Bo left yesterday.", "2021-05-18", 'From the document\'s date (2021-05-18), then "yesterday"'),
    ],
)
def test_an_inherited_date_is_derived_and_quotes_its_places(model, story, created, reason):
    left = build_timeline(story, model=model, created=created).find("left")
    assert (left.basis, left.reason) == ("derived", reason)
