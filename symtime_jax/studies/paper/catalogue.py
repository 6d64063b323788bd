"""The systems and the settings of Zhou et al.'s tables, and their published accuracy in percent."""

import dataclasses
from collections.abc import Collection, Mapping
from typing import NamedTuple

from symtime_jax.core.errors import require

SIZES = ("small", "base", "large")
PRETRAIN_PATTERNTIME, PRETRAIN_DURATION, LEARN_MATRES = "pretrain_patterntime", "pretrain_duration", "learn_matres"
# Each pre-training's share of the distant examples. At the default number, each takes the steps in its gin file.
DISTANT_SHARES = {PRETRAIN_PATTERNTIME: 5 / 7, PRETRAIN_DURATION: 2 / 7}
DISTANT_EXAMPLES = 56_000

_FLAN_T5 = {size: f"google/flan-t5-{size}" for size in SIZES}
_ROBERTA = dict.fromkeys(SIZES, "FacebookAI/roberta-base")
_BOTH_PRETRAININGS = {"PATTERNTIME": PRETRAIN_PATTERNTIME, "DURATION_MODEL": PRETRAIN_DURATION}

_ON_EASY_HARD = ("base_lm", "base_lm_rule", "patterntime", "symtime", "symtime_zero_shot")
_WITH_FEW_LABELS = ("base_lm", "patterntime")
_ON_MATRES = ("base_lm", "patterntime")  # MATRES asks about no end, so there SymTime is PatternTime.

# The authors' released predictions on the released test set, scored with `symtime evaluate`, as a mean of three seeds.
_RELEASED = {
    "iid": {"patterntime": 79.3, "symtime": 80.6},
    "uniform_prior": {"patterntime": 76.5, "symtime": 78.8},
}
_PREPRINT_ON_EARLIER_DATA = {
    "iid": {
        "bilstm": 58.0,
        "roberta": 75.4,
        "t5_3b": 75.2,
        "base_lm": 71.2,
        "base_lm_matres": 73.7,
        "symtime_zero_shot": 72.2,
    },
    "easy_hard": {"base_lm": 62.4, "patterntime": 71.7, "symtime": 71.8, "symtime_zero_shot": 74.7},
}
_PREPRINT = {
    "matres_sentences": {"base_lm": 86.0, "patterntime": 87.5},
    "matres_document": {"base_lm": 87.5, "patterntime": 89.7},
    "matres_1200": {"base_lm": 77.4, "patterntime": 85.6},
    "matres_perturbed": {"base_lm": 69.0, "patterntime": 75.6},
}


@dataclasses.dataclass(frozen=True)
class System:
    """A model and its way of training, as `gin_configs/systems/NAME.gin` defines them.

    Attributes:
        name: What the command line and the gin file call the system.
        title: What reports call it.
        bases: The base model for each of `SIZES`.
        starts_from: For each macro of the gin file that names a model to start from, the run that trains that model.
    """

    name: str
    title: str
    bases: Mapping[str, str]
    starts_from: Mapping[str, str] = dataclasses.field(default_factory=dict)


@dataclasses.dataclass(frozen=True)
class Setting:
    """A training set and a test set, on which several systems are compared.

    Attributes:
        name: What the command line calls the setting.
        title: What reports call it.
        table: The number of the paper's table that has it, or None for a setting of our own.
        systems: The names of the systems that run in it, in the order of the table's rows.
        training_set: The name of the data set to train on.
        test_set: The split to score, as `DATA_SET:SPLIT`.
        schedule: A gin file to read after each system's own.
        trains_as: The name of another setting, if this one tests that setting's models and trains none itself.
        has_whole_stories: Whether the test set has every hypothesis of its stories, which a story score needs.
    """

    name: str
    title: str
    table: int | None
    systems: tuple[str, ...]
    training_set: str
    test_set: str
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
        System("implicit_direct", "Implicit labels, direct", _FLAN_T5),
        System("implicit_rule", "Implicit labels, the rule", _FLAN_T5),
        System("implicit_zero_shot", "Implicit labels, zero-shot", _FLAN_T5),
    )
}


SETTINGS = {
    setting.name: setting
    for setting in (
        Setting("iid", "TRACIE, i.i.d.", 1, tuple(SYSTEMS), "tracie", "tracie:test", has_whole_stories=True),
        Setting(
            "uniform_prior",
            "TRACIE, uniform prior",
            1,
            tuple(SYSTEMS),
            "tracie_uniform_prior",
            "tracie:test",
            has_whole_stories=True,
        ),
        Setting(
            "no_labels",
            "TRACIE, no examples",
            None,
            _WITH_FEW_LABELS,
            "tracie",
            "tracie:test",
            "data/no_labels.gin",
            has_whole_stories=True,
        ),
        Setting(
            "few_labels",
            "TRACIE, 64 examples",
            None,
            _WITH_FEW_LABELS,
            "tracie_64",
            "tracie:test",
            "data/tracie_64.gin",
            has_whole_stories=True,
        ),
        Setting(
            "easy_hard",
            "TRACIE, easy/hard (an approximation)",
            2,
            _ON_EASY_HARD,
            "tracie_easy_hard",
            "tracie_easy_hard:test",
        ),
        Setting(
            "matres_sentences", "MATRES, sentences only", 3, _ON_MATRES, "matres", "matres:test", "data/matres.gin"
        ),
        Setting(
            "matres_document",
            "MATRES, with the document",
            3,
            _ON_MATRES,
            "matres_document",
            "matres_document:test",
            "data/matres.gin",
        ),
        Setting(
            "matres_1200", "MATRES, 1,200 examples", 3, _ON_MATRES, "matres_1200", "matres:test", "data/matres_1200.gin"
        ),
        Setting(
            "matres_perturbed",
            "MATRES, perturbed test set",
            3,
            _ON_MATRES,
            "matres",
            "matres_contrast:perturbed",
            trains_as="matres_sentences",
        ),
    )
}


class TableRow(NamedTuple):
    """One row of the paper's tables: a system in a setting."""

    system: System
    setting: Setting


def choose_rows(
    systems: Collection[str] = (), settings: Collection[str] = (), tables: Collection[int] = ()
) -> list[TableRow]:
    """Returns the chosen rows in the order of the paper's tables, or raises `ConfigError` for an unknown name.

    Args:
        systems: The names of the systems to keep. If it is empty, all are kept.
        settings: The names of the settings to keep. If both this and `tables` are empty, all are kept.
        tables: The numbers of tables whose settings are kept too.
    """
    systems = _known(systems, SYSTEMS, "system")
    settings = _known(settings, SETTINGS, "setting")
    known_tables = dict.fromkeys(str(setting.table) for setting in SETTINGS.values() if setting.table)
    _known([str(table) for table in tables], known_tables, "table")

    chosen = [setting for setting in SETTINGS.values() if setting.name in settings or setting.table in tables]
    if not chosen:
        chosen = list(SETTINGS.values())
    rows = []
    for setting in chosen:
        rows += [TableRow(SYSTEMS[name], setting) for name in setting.systems if not systems or name in systems]
    offered = ", ".join(dict.fromkeys(name for setting in chosen for name in setting.systems))
    for name in systems:
        require(any(row.system.name == name for row in rows), f"{name} has no row there. Use one of: {offered}.")
    return rows


def _known(names: Collection[str], known: Collection[str], kind: str) -> list[str]:
    """Returns the names in lower case and with underscores, and refuses any that is not among `known`."""
    spelt = [name.lower().replace("-", "_") for name in names]
    for name in spelt:
        require(name in known, f"There is no {kind} {name!r}. Use one of: {', '.join(known)}.")
    return spelt


class Published(NamedTuple):
    """A published accuracy in percent, and whether it was measured on the preprint's earlier form of TRACIE."""

    accuracy: float
    is_on_earlier_data: bool


def published(setting: str, system: str) -> Published | None:
    """Returns the published accuracy for the setting and the system of these names, or None if there is none."""
    for figures in (_RELEASED, _PREPRINT, _PREPRINT_ON_EARLIER_DATA):
        if system in figures.get(setting, {}):
            return Published(figures[setting][system], figures is _PREPRINT_ON_EARLIER_DATA)
    return None
