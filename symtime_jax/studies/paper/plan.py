"""From rows, sizes and seeds to the runs that they need, each once."""

import dataclasses
import functools
import hashlib
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from symtime_jax.core.errors import InputError, require
from symtime_jax.datasets.downloads import DataDir, sha256_of
from symtime_jax.datasets.records import RecordFolder
from symtime_jax.datasets.registry import DATA_SETS, TEST, find_data
from symtime_jax.studies.paper import catalogue
from symtime_jax.studies.paper.catalogue import SETTINGS, SIZES, SYSTEMS, Setting, System, TableRow
from symtime_jax.training.config import RunConfig
from symtime_jax.training.gin_setup import load_config, name_of, usable_bindings, warn_of_unused_scopes
from symtime_jax.training.origin import absolute_if_folder

_SET_BY_THE_PLAN = re.compile(
    r"MODEL_DIR|TRAIN_FILE|RECORDS_DIR|BASE_MODEL|PATTERNTIME|DURATION_MODEL|MATRES_MODEL"
    r"|.*\.(model_dir|seed|base_model|path|(duration_)?init_from)"
)


@dataclasses.dataclass(frozen=True)
class Request:
    """What the rows of one call have in common.

    Attributes:
        output: The folder for the runs and the results.
        records: The output of `symtime extract`, for the systems with distant supervision.
        distant_examples: How many examples the two pre-trainings see between them.
        overrides: gin bindings, each for every run that has a use for it.
        data_dir: The data folder.
    """

    output: Path
    records: Path | None = None
    distant_examples: int = catalogue.DISTANT_EXAMPLES
    overrides: Sequence[str] = ()
    data_dir: DataDir = None

    def __post_init__(self) -> None:
        require(self.distant_examples > 0, f"--distant-examples is {self.distant_examples}. Use a positive number.")
        for name in (names := [name_of(binding) for binding in self.overrides]):
            require(names.count(name) == 1, f"{name} is set twice. Keep one value.")
            require(
                not _SET_BY_THE_PLAN.fullmatch(name),
                f"{name} is set for each run. Use --size, --seed, --setting, --records and --output.",
            )


@dataclasses.dataclass(frozen=True)
class Stage:
    """One run. Its name ends in a digest of its settings and its data, so that any change gives another folder.

    Attributes:
        name: Its folder's name.
        config: Its settings.
        gin_text: The same as a gin file.
        needs: The runs that it starts from.
        training_set: The data set that it reads, if any.
        overrides: Those of the request that reach it, or a run that it needs.
        is_distant: It, or a run that it needs, reads the records.
    """

    name: str
    config: RunConfig
    gin_text: str
    needs: tuple["Stage", ...]
    training_set: str | None
    overrides: tuple[str, ...]
    is_distant: bool

    def with_needs(self) -> Iterator["Stage"]:
        """In an order in which they can run."""
        for need in self.needs:
            yield from need.with_needs()
        yield self


class Job(NamedTuple):
    """One row at one size and seed, and the run that it tests."""

    row: TableRow
    size: str
    base_model: str
    stage: Stage
    test_digest: str

    @property
    def name(self) -> str:
        return f"{self.row.setting.name}-{self.test_digest}--{self.stage.name}"


class Plan:
    """A size is one of `SIZES`, or a model's name or folder."""

    def __init__(self, request: Request, rows: Sequence[TableRow], sizes: Sequence[str], seeds: Sequence[int]) -> None:
        for size in sizes:
            require(
                size in SIZES or "/" in size or Path(size).is_dir(),
                f"The size is {size!r}. Use {', '.join(SIZES)}, or a model's name or folder.",
            )
        self.request = request
        self._digest_of_data = functools.cache(functools.partial(_digest_of_data, data_dir=request.data_dir))
        self.records_digest = RecordFolder(request.records).digest if request.records else None
        jobs = (self._job(row, size, seed) for seed in seeds for size in sizes for row in rows)
        self.jobs = list({job.name: job for job in jobs}.values())
        used = {binding for job in self.jobs for binding in job.stage.overrides}
        for binding in request.overrides:
            require(binding in used, f"None of these rows has a use for {name_of(binding)}. Check its spelling.")
        stages = [stage for job in self.jobs for stage in job.stage.with_needs()]
        warn_of_unused_scopes(request.overrides, [stage.gin_text for stage in stages])

    def _job(self, row: TableRow, size: str, seed: int) -> Job:
        base = absolute_if_folder(size) if size not in SIZES else row.system.bases[size]
        return Job(row, size, base, self._system(*row, base, seed), self._digest_of_data(row.setting.test_set))

    def _system(self, system: System, setting: Setting, base: str, seed: int) -> Stage:
        setting = SETTINGS[setting.trains_as or setting.name]
        files = [f"systems/{system.name}.gin", *filter(None, [setting.schedule])]
        needs = {macro: self._earlier(name, base, seed) for macro, name in system.starts_from.items()}
        return self._stage(system.name, files, base, seed, needs, setting)

    def _earlier(self, name: str, base: str, seed: int) -> Stage:
        if name == catalogue.LEARN_MATRES:
            return self._system(SYSTEMS["base_lm"], SETTINGS["matres_sentences"], base, seed)
        files, examples = [f"runs/{name}.gin"], catalogue.DISTANT_SHARES[name] * self.request.distant_examples
        steps = math.ceil(round(examples) / self._stage(name, files, base, seed, {}).config.batch_size)
        return self._stage(name, files, base, seed, {}, fixed=[f"TrainConfig.steps = {steps}"])

    def _stage(
        self,
        title: str,
        files: Sequence[str],
        base: str,
        seed: int,
        needs: Mapping[str, Stage],
        setting: Setting | None = None,
        fixed: Sequence[str] = (),
    ) -> Stage:
        request = self.request
        paths = {macro: stage.config.model_dir for macro, stage in needs.items()}
        paths |= {"RECORDS_DIR": str(request.records), "TRAIN_FILE": str(setting and setting.training_set)}
        places = [f"{macro} = {path!r}" for macro, path in paths.items()]
        # A row's settings are those of its files alone, whether or not the runs that it starts from exist yet.
        choices = [
            "inherited.from_start = False",
            f"BASE_MODEL = {base!r}",
            f"TrainConfig.seed = {seed}",
            f"EncoderTrainConfig.seed = {seed}",
            *fixed,
        ]
        bindings = usable_bindings(files, [*places, *choices, *request.overrides])
        names = set(map(name_of, bindings))
        setting = setting if "TRAIN_FILE" in names else None
        config, _ = load_config(files, [*bindings, "MODEL_DIR = 'unnamed'"])
        data = [
            self.records_digest if source.kind else self._digest_of_data(source.path)
            for source in config.sources
            if source.weight
        ]
        digest = _digest((_without_places(config), data, [stage.name for stage in needs.values()]))
        name = "-".join(
            filter(None, [title, setting.name if setting else None, Path(base).name, f"seed{seed}", digest])
        )
        config, gin_text = load_config(files, [*bindings, f"MODEL_DIR = {str(request.output / 'runs' / name)!r}"])
        reaching = {*bindings, *(binding for stage in needs.values() for binding in stage.overrides)}
        return Stage(
            name,
            config,
            gin_text,
            tuple(needs.values()),
            setting.training_set if setting else None,
            overrides=tuple(binding for binding in request.overrides if binding in reaching),
            is_distant="RECORDS_DIR" in names or any(stage.is_distant for stage in needs.values()),
        )


def _without_places(config: RunConfig) -> dict[str, object]:
    """A run's settings less the paths, which change when its folders are moved."""
    settings = dataclasses.asdict(config)
    for place in ("model_dir", "init_from", "duration_init_from"):
        settings.pop(place, None)
    for source in settings["sources"]:
        del source["path"]
    return settings


def _digest_of_data(name: str, data_dir: DataDir) -> str:
    """Of the rows of a data set, of one split of it, or of a file. Data that is missing can still be planned for."""
    try:
        names = (
            [f"{name}:{split}" for split in DATA_SETS[name].splits if split != TEST] if name in DATA_SETS else [name]
        )
        return _digest([sha256_of(find_data(each, data_dir).path) for each in names])
    except InputError:
        return "absent"


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:8]
