import dataclasses
import json
import shlex
import shutil

import pytest

from symtime_jax.datasets.registry import DATA_SETS
from symtime_jax.nn.params import under
from symtime_jax.studies.paper.catalogue import SETTINGS, SYSTEMS, choose_rows
from symtime_jax.studies.paper.plan import Plan, Request
from symtime_jax.studies.paper.results import FORMAT_VERSION
from symtime_jax.studies.paper.running import stored_results
from symtime_jax.training.frozen_layers import FrozenLayers
from symtime_jax.weights.saved_model import SavedModel
from tests.helpers import CORPUS, ROOT, assert_same_arrays

ENCODERS = ("bilstm", "roberta")
QUICK = ["--gin.TRAIN_STEPS=1", "--gin.BATCH_SIZE=4"]


@pytest.fixture
def reproduce(symtime, toy_data, tmp_path):
    return lambda *flags: symtime("reproduce", "--output", tmp_path / "paper", "--data-dir", toy_data, *flags)


def plan(tmp_path, systems, settings=("iid",), seeds=(0,), **request):
    return Plan(Request(tmp_path, **request), choose_rows(systems, settings), ["base"], seeds)


def test_every_system_runs_and_is_reported(reproduce, tiny_base, tiny_encoder, records, tmp_path):
    t5s = [f"--system={name}" for name in SYSTEMS if name not in ENCODERS]
    first = reproduce("--setting=iid", *t5s, "--size", tiny_base, "--records", records, "--distant-examples=8", *QUICK)
    assert first.code == 0, first.err
    second = reproduce("--setting=iid", *(f"--system={name}" for name in ENCODERS), "--size", tiny_encoder, *QUICK)
    assert second.code == 0, second.err

    results = {result.system: result for result in stored_results(tmp_path / "paper")}
    assert results.keys() == SYSTEMS.keys() == {path.stem for path in (ROOT / "gin_configs/systems").iterdir()}
    for result in results.values():
        assert 100 * sum(result.right) / 12 == pytest.approx(result.scores.all)
        assert (sum(result.asked), len(result.asked)) == (12, result.scores.stories)
    assert {name for name, result in results.items() if result.records} == {
        "patterntime",
        "symtime",
        "symtime_zero_shot",
    }
    tables = (tmp_path / "paper/tables.md").read_text(encoding="utf-8")
    assert all(f"| {system.title}, " in tables and system.title in second.out for system in SYSTEMS.values())
    assert (tables.count("| The rule |"), tables.count("| Distant supervision |")) == (3, 2)
    assert 0 < sum(results["symtime"].asked_ends) < 12
    assert (
        100 * sum(results["symtime"].right_ends) / sum(results["symtime"].asked_ends) == results["symtime"].scores.end
    )
    assert (tmp_path / "paper/accuracy.png").read_bytes().startswith(b"\x89PNG")


def test_the_rules_trial_differs_in_the_rule_alone(tmp_path):
    direct, rule = (job.stage.config for job in plan(tmp_path, ["implicit_direct", "implicit_rule"]).jobs)
    assert (direct.model.rule, rule.model.rule) == ("direct", "probabilistic")
    spec = dataclasses.replace(direct.model, rule="probabilistic")
    assert dataclasses.replace(direct, model=spec, model_dir=rule.model_dir) == rule


def test_the_implicit_zero_shot_row_reads_nothing_of_tracie(tmp_path):
    [job] = plan(tmp_path, ["implicit_zero_shot"]).jobs
    assert {source.path.partition(":")[0] for source in job.stage.config.sources} == {"implicit"}


def test_zero_shot_is_the_two_pretrainings_untouched(symtime, tiny_base, records, toy_data, tmp_path):
    shutil.copytree(toy_data / "tracie", tmp_path / "data/tracie", ignore=shutil.ignore_patterns("*train*"))
    flags = "--system=symtime_zero_shot", "--table=1", "--distant-examples=8", "--gin.BATCH_SIZE=4"
    places = "--size", tiny_base, "--records", records, "--output", tmp_path, "--data-dir", tmp_path / "data"
    assert symtime("reproduce", *flags, *places).code == 0
    duration, order, joined = (SavedModel.open(run).trained_params() for run in sorted((tmp_path / "runs").iterdir()))
    assert_same_arrays(under("order_model", joined), under("order_model", order))
    assert_same_arrays(under("duration_model", joined), under("order_model", duration))


def test_patterntime_reads_no_question_that_base_lm_has_read(reproduce, tiny_base, records, monkeypatch):
    runs, complete = [], FrozenLayers.complete
    monkeypatch.setattr(FrozenLayers, "complete", lambda self, batches: runs.append(self) or complete(self, batches))
    flags = "--system=base_lm", "--system=patterntime", "--setting=iid", "--gin.TrainConfig.frozen_share=0.5"
    assert reproduce(*flags, "--size", tiny_base, "--records", records, "--distant-examples=8", *QUICK).code == 0
    base_lm, pretraining, patterntime = (layers.computed for layers in dict.fromkeys(runs))
    assert min(base_lm, pretraining) > patterntime == 0


def test_every_setting_runs_and_nothing_is_done_twice(reproduce, tiny_base, tmp_path):
    flags = "--system=base_lm", "--size", tiny_base, *QUICK
    assert reproduce(*flags, "--setting=matres_sentences").code == 0
    rest = reproduce(*flags)
    assert rest.err.count(": training ") == 7  # The perturbed set is given to the model that is there.
    assert {result.setting for result in stored_results(tmp_path / "paper")} == SETTINGS.keys()

    shutil.rmtree(tmp_path / "paper/runs")
    last_row = (tmp_path / "paper/tables.md").read_text(encoding="utf-8").splitlines()[-1]
    again = reproduce(*shlex.split(last_row.split(" | ")[1]))
    assert (again.out, " of " in again.err) == (rest.out, False)
    assert reproduce(*flags, "--dry-run").out.count("done") == len(SETTINGS)


def test_a_corpus_is_extracted_once_and_again_when_it_changes(reproduce, tiny_base, tmp_path):
    corpus = shutil.copytree(CORPUS, tmp_path / "corpus")
    flags = "--system=patterntime", "--setting=no_labels", "--size", tiny_base, "--distant-examples=8"
    flags += "--corpus", corpus, "--gin.BATCH_SIZE=4"
    assert "needs records" in reproduce(*flags, "--dry-run").out
    assert ["Extracting" in reproduce(*flags).err for _ in range(2)] == [True, False]
    assert "done" in reproduce(*flags, "--dry-run").out
    (corpus / "ferry.txt").unlink()
    assert "needs records" in reproduce(*flags, "--dry-run").out


def test_the_few_labels_are_64_questions_and_none_of_a_dev_story(corpora):
    few, dev = DATA_SETS["tracie_64"].rows("full_train", corpora), DATA_SETS["tracie"].rows("validation", corpora)
    assert len({(row["story"], row["event_a"], row["comparator"], row["event_b"]) for row in few}) == len(few) == 64
    assert not {row["story"] for row in few} & {row["story"] for row in dev}


def test_a_stopped_row_goes_on_from_its_checkpoint(reproduce, tiny_base, tmp_path):
    flags = "--system=base_lm", "--setting=iid", "--size", tiny_base, *QUICK
    whole = reproduce(*flags)
    shutil.rmtree(tmp_path / "paper/results")
    next(tmp_path.glob("paper/runs/*/finished.json")).unlink()
    assert "begun" in reproduce(*flags, "--dry-run").out
    resumed = reproduce(*flags)
    assert (resumed.out, "Resuming from step 1" in resumed.err) == (whole.out, True)


def test_a_dry_run_lists_every_row_and_needs_nothing(symtime, tmp_path):
    listing = symtime("reproduce", "--dry-run", "--seed=1", "--seed=2", "--output", tmp_path / "paper").out
    assert listing.count("\n test ") == 2 * sum(len(setting.systems) for setting in SETTINGS.values())
    assert listing.count("pretrain_patterntime") == 2
    assert not (tmp_path / "paper").exists()


def test_an_override_renames_the_runs_that_it_reaches_and_no_other(tmp_path):
    def names(**request):
        jobs = plan(tmp_path, ["roberta", "base_lm", "patterntime"], **request).jobs
        return [stage.name for job in jobs for stage in job.stage.with_needs()]

    def renamed(**request):
        return [old.partition("-")[0] for old, new in zip(names(), names(**request), strict=True) if old != new]

    assert (
        renamed(overrides=["UNIT_BALANCE = 1"])
        == renamed(distant_examples=80)
        == ["pretrain_patterntime", "patterntime"]
    )
    assert renamed(overrides=["TRAIN_STEPS = 9"]) == ["roberta", "base_lm", "patterntime"]
    assert renamed(overrides=["EncoderTrainConfig.weight_decay = 0.1"]) == ["roberta"]


def test_the_pretrainings_share_the_distant_examples_and_the_seed(tmp_path):
    [job] = plan(tmp_path, ["symtime"], seeds=[7], distant_examples=8000).jobs
    assert [(stage.config.steps, stage.config.seed) for stage in job.stage.with_needs()] == [
        (358, 7),
        (143, 7),
        (360, 7),
    ]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "Choose rows"),
        ("--system=gpt", "There is no system 'gpt'"),
        ("--table=4", "There is no table '4'"),
        ("--table=3 --system=symtime", "symtime has no row there. Use one of: base_lm, patterntime"),
        ("--table=2 --size=lrage", "The size is 'lrage'"),
        ("--table=2 --seed=-1", "seed is -1"),
        ("--table=2", "needed for patterntime, symtime, symtime_zero_shot. Give --corpus"),
        ("--table=2 --records=nowhere", "There is no file nowhere"),
        ("--table=2 --distant-examples=0", "--distant-examples is 0"),
        ("--table=2 --gin.TRAIN_STEP=5", "has a use for TRAIN_STEP"),
        ("--table=2 --gin.TrainConfig.stepz=5", "stepz"),
        ("--table=2 --gin.TrainConfig.seed=5", "is set for each run"),
        ("--table=2 --gin.RULE=paper --gin.RULE=direct", "RULE is set twice"),
        ("--system=base_lm --data-dir=nowhere", "Run `symtime data get "),
    ],
)
def test_a_bad_request_gets_one_message_before_any_work(reproduce, tmp_path, flags, message):
    outcome = reproduce(*flags.split())
    assert (outcome.code, outcome.err.count("\n")) == (1, 1)
    assert message in outcome.err
    assert not (tmp_path / "paper").exists()


@pytest.mark.parametrize(
    ("scope", "is_entered"),
    [
        ("before_after", True),  # In a pre-training alone.
        ("implicit", True),
        ("implicit/starts", True),
        ("starts", False),
        ("implicit/start", False),
    ],
)
def test_a_scope_that_no_run_enters_gets_a_warning(reproduce, scope, is_entered):
    rows = "--system=patterntime", "--system=implicit_rule", "--setting=iid"
    outcome = reproduce(*rows, "--dry-run", f"--gin.{scope}/Source.max_story_characters=200")
    assert outcome.code == 0
    assert (f"nothing here has the scope {scope}." not in outcome.err) == is_entered


@pytest.mark.parametrize(
    ("text", "message"), [("{", "is damaged"), (json.dumps({"format_version": FORMAT_VERSION + 1}), "Upgrade")]
)
def test_a_stored_result_that_cannot_be_read_is_named_before_any_work(reproduce, tmp_path, text, message):
    (tmp_path / "paper/results").mkdir(parents=True)
    (tmp_path / "paper/results/old.json").write_text(text)
    outcome = reproduce("--system=base_lm", "--setting=iid")
    assert "old.json" in outcome.err and message in outcome.err
    assert not (tmp_path / "paper/runs").exists()


def test_changed_data_or_gin_files_give_new_runs_and_results(toy_data, tmp_path, monkeypatch):
    def names():
        [job] = plan(tmp_path, ["base_lm"], data_dir=data).jobs
        return job.stage.name, job.name

    def without_a_line(path):
        path.write_text("".join(path.read_text().splitlines(keepends=True)[1:]))

    data = shutil.copytree(toy_data, tmp_path / "data")
    first = names()
    assert names() == first
    without_a_line(data / "tracie/iid/tracie_test.txt")
    second = names()
    assert second[0] == first[0] and second[1] != first[1]
    without_a_line(data / "tracie/iid/tracie_train.txt")
    third = names()
    monkeypatch.chdir(tmp_path)
    own = shutil.copytree(ROOT / "gin_configs/systems", tmp_path / "systems") / "base_lm.gin"
    own.write_text(own.read_text() + "TrainConfig.weight_decay = 0.1\n")
    assert len({first[0], third[0], names()[0]}) == 3
