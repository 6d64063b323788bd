import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers

from symtime_jax.core.errors import ConfigError, InputError, ModelError
from symtime_jax.core.examples import EntailmentExample
from symtime_jax.datasets.fields import entailment_row
from symtime_jax.inference.entailment import entailment_probabilities
from symtime_jax.nn.classifiers import RobertaClassifier
from symtime_jax.nn.config import RobertaConfig
from symtime_jax.nn.params import nest, prefixed, under
from symtime_jax.studies.probing.features import find_subject
from symtime_jax.studies.probing.results import Results
from symtime_jax.tokens.word_pieces import EntailmentEncoder, RobertaPieces
from symtime_jax.training.config import EncoderTrainConfig, Source
from symtime_jax.training.entailment import make_entailment_batch
from symtime_jax.training.mixture import Mixture
from symtime_jax.training.trainer import train, train_encoder
from symtime_jax.weights.checkpoints import Checkpoints
from symtime_jax.weights.pretrained import load_roberta
from symtime_jax.weights.saved_model import EncoderRun
from tests.helpers import PAIRS, assert_same_arrays, python, tiny_config, tiny_torch_roberta

EXAMPLES = [
    EntailmentExample(f"Guest {number} came.", f"It {verb}.", verb == "started", f"passage {number // 2}")
    for number in range(20)
    for verb in ("started", "ended")
]


@pytest.fixture
def pairs(tmp_path):
    (tmp_path / "pairs.jsonl").write_text("".join(json.dumps(entailment_row(each)) + "\n" for each in EXAMPLES))
    return tmp_path / "pairs.jsonl"


@pytest.fixture
def config(tiny_encoder, pairs, tmp_path):
    def call(name="run", **changes):
        settings = {"steps": 4, "batch_size": 8, "learning_rate": 1e-2, "eval_period": 2, "checkpoint_period": 2}
        settings |= {"sources": [Source(str(pairs), dev_fraction=0.2)], "base_model": str(tiny_encoder)}
        return EncoderTrainConfig(str(tmp_path / name), **settings | changes)

    return call


@pytest.fixture
def encoder(tiny_encoder):
    return EntailmentEncoder(RobertaPieces(tiny_encoder / "tokenizer.json"), window=64)


def test_the_classifier_and_its_input_are_those_of_transformers(tiny_encoder, encoder, tmp_path):
    model = tiny_torch_roberta(head="ForSequenceClassification")
    model.save_pretrained(tmp_path)
    architecture, params = load_roberta(str(tmp_path))
    params = prefixed("encoder", params)
    for name, layer in {"hidden": model.classifier.dense, "output": model.classifier.out_proj}.items():
        params |= prefixed(f"head/{name}", {"kernel": layer.weight.data.numpy().T, "bias": layer.bias.data.numpy()})
    examples = [*EXAMPLES[:30], EntailmentExample("A long story. " * 40, "It ended.", True)]
    inputs, _ = make_entailment_batch(examples, encoder)
    ours = RobertaClassifier(RobertaConfig(architecture)).apply({"params": nest(params)}, *inputs, False)
    texts = zip(*((example.story.strip(), example.hypothesis) for example in examples), strict=True)
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_encoder)
    theirs = tokenizer(*map(list, texts), padding=True, truncation="only_first", max_length=64, return_tensors="pt")
    with torch.no_grad():
        np.testing.assert_allclose(ours, model(**theirs).logits, atol=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_no_passage_is_in_both_training_and_dev(seed):
    mixture = Mixture.split([EXAMPLES], [1], [0.2], seed)
    assert len(mixture.dev) == 8
    assert not {example.passage for example in mixture.dev} & {example.passage for example in mixture.train[0]}


def test_it_learns_and_the_probed_weights_are_the_trained_ones(config, encoder, tmp_path):
    result = train_encoder(config(steps=60, eval_period=30, checkpoint_period=60, dropout_rate=0.0))
    assert result.dev_accuracy == 100
    subject = find_subject(result.model_dir)()
    params = prefixed("encoder", subject.params)
    params |= prefixed("head", under("head", Checkpoints(tmp_path / "run").restore(60, "best")))
    inputs, labels = make_entailment_batch(EXAMPLES, encoder)
    logits = RobertaClassifier(RobertaConfig(subject.architecture)).apply({"params": nest(params)}, *inputs, False)
    assert logits.argmax(axis=-1).tolist() == labels.tolist()


def test_a_stopped_run_reaches_the_same_weights(config, tmp_path):
    def stop(step, loss):
        if step == 3:
            raise KeyboardInterrupt

    train_encoder(config("unbroken"))
    with pytest.raises(KeyboardInterrupt):
        train_encoder(config(), on_step=stop)
    train_encoder(config())
    assert_same_arrays(*(Checkpoints(tmp_path / name).restore(4, "params") for name in ("run", "unbroken")))
    with pytest.raises(ConfigError, match="differs in lora_rank"):
        train_encoder(config(lora_rank=2))


def test_a_fully_trained_encoder_needs_no_base(config, tiny_encoder, tmp_path):
    base = shutil.copytree(tiny_encoder, tmp_path / "base")
    result = train_encoder(config(lora_rank=0, base_model=str(base)))
    shutil.rmtree(base)
    trained, (_, before) = find_subject(result.model_dir)().params, load_roberta(str(tiny_encoder))
    assert trained.keys() == before.keys()
    assert not any(np.array_equal(trained[path], before[path]) for path in before)


def test_the_two_kinds_of_run_keep_out_of_each_others_folders(config, tiny_base, tiny_run, symtime, tmp_path):
    train_encoder(config())
    with pytest.raises(ConfigError, match="another network's"):
        train(tiny_config(tmp_path / "run", tiny_base))
    with pytest.raises(ConfigError, match="another network's"):
        train_encoder(config(shutil.copytree(tiny_run, tmp_path / "t5")))
    assert "symtime probe" in " ".join(symtime("export", tmp_path / "run", "--output", tmp_path / "x").err.split())
    manifest = tmp_path / "run/encoder.json"
    manifest.write_text(manifest.read_text().replace('"format_version": 2', '"format_version": 3'))
    with pytest.raises(ModelError, match="Upgrade"):
        find_subject(str(tmp_path / "run"))


@pytest.mark.parametrize(
    ("row", "cause"),
    [("A.,B.,neutral", "line 3: the label"), (",B.,true", "line 3: `premise` is empty"), (f"A.,{'b ' * 40},0", "fit")],
    ids=["label", "premise", "hypothesis"],
)
def test_a_bad_row_is_refused_before_the_folder_is_made(config, tmp_path, row, cause):
    (tmp_path / "a.csv").write_text(f"Premise,Hypothesis,Label\nA.,B.,Not-Entailed\n{row}\n")
    with pytest.raises(InputError, match=cause):
        train_encoder(config(sources=[Source(str(tmp_path / "a.csv"))]))
    assert not (tmp_path / "run").exists()


def test_recast_train_on_two_devices_and_probe(symtime, tiny_encoder, tmp_path):
    (tmp_path / "recast.jsonl").write_text(symtime("recast", PAIRS / "train.txt").out)
    values = {"MODEL_DIR": tmp_path / "run", "TRAIN_FILE": tmp_path / "recast.jsonl", "BASE_MODEL": tiny_encoder}
    command = ["train", "--gin_file=runs/finetune_encoder.gin", *(f"--gin.{k}={v}" for k, v in values.items())]
    assert "Set values on" in " ".join(symtime(*command, "--gin.TrainConfig.seed=1").err.split())
    trained = python("-m", "symtime_jax", *command, "--gin.TRAIN_STEPS=2", JAX_NUM_CPU_DEVICES="2")
    assert trained.returncode == 0, trained.stderr
    assert symtime("train", f"--gin_file={tmp_path / 'run/config.gin'}").out == trained.stdout
    files = "--train", PAIRS / "train.txt", "--test", PAIRS / "test.txt", "--output", tmp_path / "out"
    assert symtime("probe", *files, "--model", tmp_path / "run", "--features=events").code == 0
    assert [system.name for system in Results.read(tmp_path / "out").systems] == ["run", "majority"]


@pytest.mark.parametrize(
    ("network", "lora_rank"), [("transformer", 8), ("transformer", 0), ("bilstm", 8), ("bilstm", 0)]
)
def test_a_stored_run_answers_as_it_did_on_dev(config, network, lora_rank):
    run = config(network=network, lora_rank=lora_rank, steps=60, eval_period=60, checkpoint_period=60, dropout_rate=0.0)
    result = train_encoder(run)
    dev = Mixture.split([EXAMPLES], [1], [0.2], seed=0).dev
    probabilities = entailment_probabilities(EncoderRun.open(Path(run.model_dir)), dev)
    assert result.dev_accuracy == 100
    assert [probability > 0.5 for probability in probabilities] == [example.holds for example in dev]
    if network == "bilstm":
        with pytest.raises(ModelError, match="no layers to probe"):
            find_subject(run.model_dir)
