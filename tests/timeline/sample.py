"""A small chronology with one entry of each kind, built without a model."""

import dataclasses

from symtime_jax import Citation, Timeline, TimelineEvent
from symtime_jax.timeline.events import Conflict, TimelineEntry

TRICK = '</script></span><img src=x onerror="document.title=1">$rows & <b>'
REPORT, LETTER = "/home/ann/case/report.pdf", "/home/ann/case/letter.txt"
SENTENCES = [
    "Ann signed the lease on 3 March 2021.",
    "She smiled.",
    "The boiler failed on 5 April 2021.",
    "The tenant says that Bo cut the power.",
    "An engineer came two days later.",
    "The boiler broke down on 9 April 2021.",
    "Bo will sell the flat on 1 June 2022.",
    TRICK,
]
STORY = ("\n\nTime passed." * 20 + "\n\n").join(SENTENCES)


def mention(number, words, source=REPORT, page=None, **fields):
    sentence = SENTENCES[number]
    start = STORY.index(words)
    citation = Citation(source, STORY.index(sentence), STORY.index(sentence) + len(sentence), sentence, page)
    fields = {"basis": "stated", "reason": "its words", "citations": (citation,), "head": (start, start + 1), **fields}
    return TimelineEvent(words, False, number, number + 1, None, False, 1, ((start, start + len(words)),), **fields)


def entry(lead, *others, **fields):
    mentions = (lead, *others)
    citations = tuple(each.citations[0] for each in mentions)
    spans = tuple(each.spans[0] for each in mentions)
    return dataclasses.replace(TimelineEntry.of(lead), mentions=mentions, citations=citations, spans=spans, **fields)


SIGNED = mention(0, "Ann signed the lease", page=1, date="2021-03-03")
SMILED = mention(1, "She smiled", page=1, basis="estimated")
FAILED = mention(2, "The boiler failed", page=2, date="2021-04-05")
CUT = mention(3, "Bo cut the power", LETTER, date="2021-04-06", basis="estimated")
CAME = mention(4, "An engineer came", page=3, date="2021-04-07T09:30", basis="derived")
BROKE = mention(5, "The boiler broke down", LETTER)
SELL = mention(6, "Bo will sell the flat", LETTER, date="2022-06-01", planned=True)
TRICKY = mention(7, TRICK, LETTER, basis="estimated", earliest="2022-06-01")
SAMPLE = Timeline(
    STORY,
    events=(SIGNED, SMILED, FAILED, CUT, CAME, BROKE, SELL, TRICKY),
    entries=(
        entry(SIGNED, names=("Ann",)),
        entry(FAILED, BROKE),
        entry(CUT, names=("Bo",), status="alleged", attributed_to="the tenant", date_probability=0.72, confidence=0.7),
        entry(CAME),
        entry(SELL, names=("Bo",)),
        entry(TRICKY),
    ),
    conflicts=(Conflict('"9 April 2021" cannot hold beside "5 April 2021".', (*FAILED.citations, *BROKE.citations)),),
    notes=(f"{REPORT}: page 4 has no text.",),
    title="Ann & Bo <2021>",
)


def long_timeline(count, words="the pump was checked"):
    """Has an entry for each year from 1."""
    events = [
        dataclasses.replace(SIGNED, text=f"Step {n}: {words}", start=n, end=n + 1, head=(n, n + 1), date=f"{n + 1:04}")
        for n in range(count)
    ]
    return Timeline(STORY, tuple(dataclasses.replace(event, spans=()) for event in events), title="The pump")
