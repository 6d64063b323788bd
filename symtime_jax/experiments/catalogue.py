"""The systems and the settings of Zhou et al.'s tables."""

import dataclasses
from collections.abc import Collection, Mapping
from typing import NamedTuple

from symtime_jax.core.errors import require

SIZES = ("small", "base", "large")
PRETRAIN_PATTERNTIME, PRETRAIN_DURATION, LEARN_MATRES = "pretrain_patterntime", "pretrain_duration", "learn_matres"
# Each pre-training's share of the distant examples. With the default number, they run as their gin files say.
DISTANT_SHARES = {PRETRAIN_PATTERNTIME: 5 / 7, PRETRAIN_DURATION: 2 / 7}
DISTANT_EXAMPLES = 56_000

_FLAN_T5 = {size: f"google/flan-t5-{size}" for size in SIZES}
_ROBERTA = dict.fromkeys(SIZES, "FacebookAI/roberta-base")
_BOTH_PRETRAININGS = {"PATTERNTIME": PRETRAIN_PATTERNTIME, "DURATION_MODEL": PRETRAIN_DURATION}


@dataclasses.dataclass(frozen=True)
class System:
    """`starts_from` says which earlier run each macro of `gin_configs/systems/NAME.gin` is to name."""

    name: str
    title: str
    bases: Mapping[str, str]
    starts_from: Mapping[str, str] = dataclasses.field(default_factory=dict)


@dataclasses.dataclass(frozen=True)
class Setting:
    """A training set and a test set.

    Attributes:
        name: Its name on the command line.
        title: Its name in reports.
        table: The paper's table that has it.
        systems: Those that run in it, in the order of its rows.
        schedule: A gin file to add to each system's.
        trains_as: The setting whose models it tests, if it has no training set of its own.
        has_whole_stories: Its test set has every hypothesis of its stories, so that a story score means something.
    """

    name: str
    title: str
    table: int
    systems: tuple[str, ...]
    schedule: str | None = None
    trains_as: str | None = None
    has_whole_stories: bool = False


SYSTEMS = {
    system.name: system
    for system in (
        System("bilstm", "BiLSTM", _ROBERTA),
        System("roberta", "RoBERTa", _ROBERTA | {"large": "FacebookAI/roberta-large"}),
        System("t5_3b", "T5-3B", dict.fromkeys(SIZES, "google-t5/t5-3b")),
        System("base_lm", "BaseLM", _FLAN_T5),
        System("base_lm_rule", "BaseLM with the rule", _FLAN_T5),
        System("base_lm_matres", "BaseLM-MATRES", _FLAN_T5, {"MATRES_MODEL": LEARN_MATRES}),
        System("patterntime", "PatternTime", _FLAN_T5, {"PATTERNTIME": PRETRAIN_PATTERNTIME}),
        System("symtime", "SymTime", _FLAN_T5, _BOTH_PRETRAININGS),
        System("symtime_zero_shot", "SymTime-ZeroShot", _FLAN_T5, _BOTH_PRETRAININGS),
    )
}

_ON_EASY_HARD = ("base_lm", "base_lm_rule", "patterntime", "symtime", "symtime_zero_shot")
_ON_MATRES = ("base_lm", "patterntime")  # MATRES asks about no end, so there SymTime is PatternTime.

SETTINGS = {
    setting.name: setting
    for setting in (
        Setting("iid", "TRACIE, i.i.d.", 1, tuple(SYSTEMS), has_whole_stories=True),
        Setting("uniform_prior", "TRACIE, uniform prior", 1, tuple(SYSTEMS), has_whole_stories=True),
        Setting("easy_hard", "TRACIE, easy/hard (an approximation)", 2, _ON_EASY_HARD),
        Setting("matres_sentences", "MATRES, sentences only", 3, _ON_MATRES, "data/matres.gin"),
        Setting("matres_document", "MATRES, with the document", 3, _ON_MATRES, "data/matres.gin"),
        Setting("matres_1200", "MATRES, 1,200 examples", 3, _ON_MATRES, "data/matres_1200.gin"),
        Setting("matres_perturbed", "MATRES, perturbed test set", 3, _ON_MATRES, trains_as="matres_sentences"),
    )
}


class Row(NamedTuple):
    system: System
    setting: Setting


def choose_rows(
    systems: Collection[str] = (), settings: Collection[str] = (), tables: Collection[int] = ()
) -> list[Row]:
    """The rows of these systems, in these settings and those of these tables. An empty choice means all."""
    systems, settings = _known(systems, SYSTEMS, "system"), _known(settings, SETTINGS, "setting")
    _known([str(table) for table in tables], {str(setting.table): None for setting in SETTINGS.values()}, "table")
    chosen = [s for s in SETTINGS.values() if s.name in settings or s.table in tables] or SETTINGS.values()
    rows = [Row(SYSTEMS[name], s) for s in chosen for name in s.systems if not systems or name in systems]
    offered = ", ".join(dict.fromkeys(name for setting in chosen for name in setting.systems))
    for name in systems:
        require(any(row.system.name == name for row in rows), f"{name} has no row there. Use one of: {offered}.")
    return rows


def _known(names: Collection[str], known: Collection[str], kind: str) -> list[str]:
    spelt = [name.lower().replace("-", "_") for name in names]
    for name in spelt:
        require(name in known, f"There is no {kind} {name!r}. Use one of: {', '.join(known)}.")
    return spelt
