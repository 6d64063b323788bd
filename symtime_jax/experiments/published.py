"""Zhou et al.'s accuracy on all hypotheses, in percent, by setting and system."""

from typing import NamedTuple

# Their released predictions on the released test set, scored with `symtime evaluate`, and averaged over three seeds.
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


class Published(NamedTuple):
    accuracy: float
    is_on_earlier_data: bool


def published(setting: str, system: str) -> Published | None:
    for figures in (_RELEASED, _PREPRINT, _PREPRINT_ON_EARLIER_DATA):
        if system in figures.get(setting, {}):
            return Published(figures[setting][system], figures is _PREPRINT_ON_EARLIER_DATA)
    return None
