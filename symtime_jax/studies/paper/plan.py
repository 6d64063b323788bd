"""Works out which training runs and tests the chosen rows, sizes and seeds need, so that each is done once."""

import dataclasses
import functools
import hashlib
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import symtime_gin_configs
from symtime_jax.core.errors import InputError, require
from symtime_jax.datasets.data_set import TEST
from symtime_jax.datasets.downloads import DataDir, sha256_of
from symtime_jax.datasets.records import RecordFolder
from symtime_jax.datasets.registry import DATA_SETS, find_data
from symtime_jax.studies.paper import catalogue
from symtime_jax.studies.paper.catalogue import SETTINGS, SIZES, SYSTEMS, Setting, System, TableRow
from symtime_jax.training.config import RunConfig, TrainConfig
from symtime_jax.training.gin_setup import load_config, name_of, usable_bindings, warn_of_unused_scopes
from symtime_jax.training.origin import absolute_if_folder

# The plan sets these gin names for each run, so a user may not override them.
_SET_BY_THE_PLAN = re.compile(
    r"MODEL_DIR|TRAIN_FILE|RECORDS_DIR|BASE_MODEL|PATTERNTIME|DURATION_MODEL|MATRES_MODEL"
    r"|.*\.(model_dir|seed|base_model|path|(duration_)?init_from)"
)


@dataclasses.dataclass(frozen=True)
class Request:
    """The options of one call of `symtime reproduce`, which apply to all its rows.

    Attributes:
        output: The folder for the runs and the results.
        records: The output of `symtime extract`, for the systems with distant supervision.
        distant_examples: How many examples the two pre-trainings see between them.
        overrides: gin bindings, such as `BATCH_SIZE = 8`. Each applies to every run that has a use for it.
        data_dir: The data folder, or None for the default.
        partitioning: The gin file that says how t5x is to use the devices, or None to train without t5x.
    """

    output: Path
    records: Path | None = None
    distant_examples: int = catalogue.DISTANT_EXAMPLES
    overrides: Sequence[str] = ()
    data_dir: DataDir = None
    partitioning: str | None = None

    @property
    def own_t5x_file(self) -> Path | None:
        """The `partitioning` if it is the user's own file, which may change more than the mesh."""
        if self.partitioning is None:
            return None
        file = Path(self.partitioning)
        return None if file.is_relative_to(Path(symtime_gin_configs.__file__).parent) else file

    def __post_init__(self) -> None:
        require(self.distant_examples > 0, f"--distant-examples is {self.distant_examples}. Use a positive number.")
        names = [name_of(binding) for binding in self.overrides]
        for name in names:
            require(names.count(name) == 1, f"{name} is set twice. Keep one value.")
            require(
                not _SET_BY_THE_PLAN.fullmatch(name),
                f"{name} is set for each run. Use --size, --seed, --setting, --records and --output.",
            )


@dataclasses.dataclass(frozen=True)
class Stage:
    """One training run.

    Attributes:
        name: The name of the run's folder. It ends in a digest of the settings and the data, so that any change to
            them gives another folder.
        config: The run's settings.
        gin_text: The same settings as a gin file.
        files: The gin files that the settings were read from.
        bindings: The bindings that were given after those files.
        needs: The runs that this one starts from.
        training_set: The name of the data set that it trains on, if it reads one.
        overrides: The request's overrides that apply to this run, or to a run that it needs.
        is_distant: Whether this run, or a run that it needs, reads the records of distant supervision.
        is_under_t5x: Whether t5x trains it. A run of no steps and an encoder's run never need t5x.
    """

    name: str
    config: RunConfig
    gin_text: str
    files: tuple[str, ...]
    bindings: tuple[str, ...]
    needs: tuple["Stage", ...]
    training_set: str | None
    overrides: tuple[str, ...]
    is_distant: bool
    is_under_t5x: bool

    def with_needs(self) -> Iterator["Stage"]:
        """Yields every run that this one needs and then this one, in an order in which they can be trained."""
        for need in self.needs:
            yield from need.with_needs()
        yield self


class Job(NamedTuple):
    """One test: a row of the tables at one size and seed.

    Attributes:
        row: The system and the setting.
        size: The size as the user gave it.
        base_model: The model that this size means for the system.
        stage: The run that trains the model to test.
        test_digest: A digest of the test set.
    """

    row: TableRow
    size: str
    base_model: str
    stage: Stage
    test_digest: str

    @property
    def name(self) -> str:
        """The name of the result's file, without its suffix. It changes with the run and with the test set."""
        return f"{self.row.setting.name}-{self.test_digest}--{self.stage.name}"


class Plan:
    """The tests for every row at every size and seed, each with the training runs that it needs.

    A size is one of `SIZES`, or a model's name or folder.

    Attributes:
        request: The options that all the rows share.
        jobs: The distinct tests, in the order in which to do them.
        records_digest: A digest of the request's records, or None if it has none.
    """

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
        base = row.system.bases[size] if size in SIZES else absolute_if_folder(size)
        stage = self._system(row.system, row.setting, base, seed)
        return Job(row, size, base, stage, self._digest_of_data(row.setting.test_set))

    def _system(self, system: System, setting: Setting, base: str, seed: int) -> Stage:
        """Returns the run that trains a system for a setting."""
        setting = SETTINGS[setting.trains_as or setting.name]
        files = [f"systems/{system.name}.gin"]
        if setting.schedule:
            files.append(setting.schedule)
        needs = {macro: self._earlier(name, base, seed) for macro, name in system.starts_from.items()}
        return self._stage(system.name, files, base, seed, needs, setting)

    def _earlier(self, name: str, base: str, seed: int) -> Stage:
        """Returns a run that a system starts from: one of the two pre-trainings, or a training on MATRES."""
        if name == catalogue.LEARN_MATRES:
            return self._system(SYSTEMS["base_lm"], SETTINGS["matres_sentences"], base, seed)
        files = [f"runs/{name}.gin"]
        examples = round(catalogue.DISTANT_SHARES[name] * self.request.distant_examples)
        # The steps follow from the batch size, which is only known once the files and the overrides are read.
        batch_size = self._stage(name, files, base, seed, needs={}).config.batch_size
        steps = math.ceil(examples / batch_size)
        return self._stage(name, files, base, seed, needs={}, fixed=[f"TrainConfig.steps = {steps}"])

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
        """Reads a run's gin files, and names its folder after what they say.

        Args:
            title: The first part of the folder's name.
            files: The gin files.
            base: The base model.
            seed: The run's seed.
            needs: The runs to start from, by the macro that is set to each one's folder.
            setting: The setting whose training set is offered to the run.
            fixed: Further bindings, which the request's overrides can still replace.
        """
        request = self.request
        offered = [*self._path_bindings(needs, setting), *_model_bindings(base, seed), *fixed, *request.overrides]
        bindings = usable_bindings(files, offered)
        bound_names = {name_of(binding) for binding in bindings}
        trained_in = setting if "TRAIN_FILE" in bound_names else None

        # The folder's name depends on the settings, so they are read once without it and then again with it.
        unnamed, _ = load_config(files, [*bindings, "MODEL_DIR = 'unnamed'"])
        digest = self._digest_of_run(unnamed, needs)
        is_under_t5x = bool(request.partitioning and isinstance(unnamed, TrainConfig) and unnamed.steps)
        if is_under_t5x and request.own_t5x_file:
            digest = _digest((digest, sha256_of(request.own_t5x_file)))
        setting_name = trained_in.name if trained_in else ""
        trainer = "t5x" if is_under_t5x else ""
        name = "-".join(filter(None, [title, setting_name, Path(base).name, f"seed{seed}", trainer, digest]))
        bindings.append(f"MODEL_DIR = {str(request.output / 'runs' / name)!r}")
        config, gin_text = load_config(files, bindings)

        applied = set(bindings)
        for stage in needs.values():
            applied.update(stage.overrides)
        return Stage(
            name,
            config,
            gin_text,
            tuple(files),
            tuple(bindings),
            needs=tuple(needs.values()),
            training_set=trained_in.training_set if trained_in else None,
            overrides=tuple(binding for binding in request.overrides if binding in applied),
            is_distant="RECORDS_DIR" in bound_names or any(stage.is_distant for stage in needs.values()),
            is_under_t5x=is_under_t5x,
        )

    def _path_bindings(self, needs: Mapping[str, Stage], setting: Setting | None) -> list[str]:
        """Returns the bindings that tell a run where its data and the models that it starts from are."""
        paths = {macro: stage.config.model_dir for macro, stage in needs.items()}
        paths["RECORDS_DIR"] = str(self.request.records)
        paths["TRAIN_FILE"] = str(setting.training_set if setting else None)
        return [f"{macro} = {path!r}" for macro, path in paths.items()]

    def _digest_of_run(self, config: RunConfig, needs: Mapping[str, Stage]) -> str:
        """Returns a digest of a run's settings, its data, and the runs that it starts from."""
        data = [
            self.records_digest if source.kind else self._digest_of_data(source.path)
            for source in config.sources
            if source.weight
        ]
        earlier_runs = [stage.name for stage in needs.values()]
        return _digest((_without_places(config), data, earlier_runs))


def _model_bindings(base: str, seed: int) -> list[str]:
    return [
        # A row's settings come from its files alone, whether or not the runs that it starts from exist yet.
        "inherited.from_start = False",
        f"BASE_MODEL = {base!r}",
        f"TrainConfig.seed = {seed}",
        f"EncoderTrainConfig.seed = {seed}",
    ]


def _without_places(config: RunConfig) -> dict[str, object]:
    """Returns a run's settings without the paths, which change when its folders are moved."""
    settings = dataclasses.asdict(config)
    for place in ("model_dir", "init_from", "duration_init_from"):
        settings.pop(place, None)
    for source in settings["sources"]:
        del source["path"]
    return settings


def _digest_of_data(name: str, data_dir: DataDir) -> str:
    """Returns a digest of a file, of one split, or of all the splits of a data set other than its test set."""
    try:
        if name in DATA_SETS:
            files = [f"{name}:{split}" for split in DATA_SETS[name].splits if split != TEST]
        else:
            files = [name]
        return _digest([sha256_of(find_data(file, data_dir).path) for file in files])
    except InputError:
        return "absent"  # Data that is missing can still be planned for.


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:8]
