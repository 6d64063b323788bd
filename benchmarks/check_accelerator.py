"""Checks an accelerator against the CPU, runs both GPU benchmarks, and times what a user does first.

The last part is a fine-tuning, an evaluation and a timeline, each with a cold cache and a warm one. It needs the base
models, the `timeline` extra and MATRES, and is skipped without them. The rest needs no data and no network.
With no accelerator it checks the CPU against itself, at a tiny size. All that it finds goes into one report.
"""

import argparse
import dataclasses
import functools
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from benchmarks import random_models
from symtime_jax.core.errors import first_line, has_extra
from symtime_jax.core.prompts import PROMPTS
from symtime_jax.core.spec import ModelSpec
from symtime_jax.datasets.registry import DATA_SETS
from symtime_jax.nn.config import Architecture, T5Config
from symtime_jax.nn.cudnn import relative_error
from symtime_jax.nn.devices import can_use_cudnn
from symtime_jax.nn.hardware import choose_compiler_flags
from symtime_jax.nn.network import SymTimeNetwork
from symtime_jax.nn.params import FlatParams, nest
from symtime_jax.nn.values import Inputs, Labels, TokenRows
from symtime_jax.training.config import Source, TrainConfig
from symtime_jax.training.questions.losses import example_losses
from symtime_jax.training.steps import Stepper, build_network, frozen_and_trainable

SPEC = ModelSpec()
# Shallow, so that the CPU is quick, and with the head width that cuDNN takes.
ARCHITECTURE = Architecture(256, 512, 4, 64, 2, 2)
LENGTHS = (192, 130, 37, 5)
# For logits and for gradients. TF32, a GPU's default for float32, is off by about 1e-3 in each product.
TOLERANCES = {"float32": (5e-5, 5e-4), "bfloat16": (0.05, 0.2)}
STEPS = 10
TINY = {
    "gpu_inference": ["--every=100", "--no-compile"],
    "gpu_train_step": ["--batch-size=2", "--length=16", "--no-compile"],
}


class Finding(NamedTuple):
    """`passed` is None for what does not apply here."""

    name: str
    passed: bool | None
    detail: str
    figures: Any = None


def random_batch(packed: bool, copies: int = 1) -> tuple[Inputs, Labels]:
    """Rows of uneven lengths, with start and end hypotheses. A packed row has a second question behind its first."""
    random, prefix, count = np.random.default_rng(0), PROMPTS[SPEC.prompt].order_prefix, len(LENGTHS) * copies
    positions, lengths = np.arange(max(LENGTHS)), np.array(LENGTHS * copies)[:, None]
    tokens = random.integers(2, 32000, (count, len(positions))) * (positions < lengths)
    rows = TokenRows(tokens, np.tile(prefix, (count, 1 + packed)))
    if packed:
        segments = (tokens > 0) * (1 + (positions >= lengths // 2))
        rows = rows._replace(
            encoder_segments=segments, decoder_segments=np.tile(np.repeat([1, 2], len(prefix)), (count, 1))
        )
    slots, halves = np.arange(1, count + 1) * rows.decoder_tokens.shape[1] - 1, np.arange(count) % 2
    return Inputs(rows, None, slots, slots[::-1], halves > 0), Labels(halves, *random.integers(0, 7, (2, count)))


@functools.cache
def random_weights() -> FlatParams:
    """A new adapter is zero, and would hide half of its gradients."""
    network, random = SymTimeNetwork(T5Config(ARCHITECTURE, SPEC.lora_rank), SPEC), np.random.default_rng(0)
    params = jax.device_get(random_models.random_params(network, SymTimeNetwork.smallest_inputs()))
    ups = (path for path in params if path.endswith("lora_up"))
    return params | {path: random.normal(0, 0.01, params[path].shape).astype(np.float32) for path in ups}


def compute(device: Any, config: T5Config, packed: bool) -> tuple[np.ndarray, FlatParams]:
    """The logits, and every parameter's gradient. Packed rows give none: only prediction takes them to cuDNN."""
    network, (inputs, labels) = SymTimeNetwork(config, SPEC), random_batch(packed)

    def loss_and_logits(params: FlatParams) -> tuple[Any, Any]:
        outputs = network.apply({"params": nest(params)}, inputs, enable_dropout=False)
        return example_losses(outputs, labels).mean(), outputs.evidence

    params = jax.device_put(random_weights(), device)
    if packed:
        return np.hstack(jax.jit(loss_and_logits)(params)[1]), {}
    gradients, logits = jax.jit(jax.grad(loss_and_logits, has_aux=True))(params)
    return np.hstack(logits), jax.device_get(gradients)


def check_numbers(device: Any, cpu: Any) -> Iterator[Finding]:
    exact = T5Config(ARCHITECTURE, SPEC.lora_rank)
    expected = {packed: compute(cpu, exact, packed) for packed in (False, True)}
    for dtype, cudnn in [("float32", False), ("bfloat16", False), ("bfloat16", True)]:
        config, limits = dataclasses.replace(exact, dtype=dtype, cudnn_attention=cudnn), TOLERANCES[dtype]
        for packed, (right_logits, right_gradients) in expected.items():
            name = dtype + " with cuDNN" * cudnn + ", packed rows" * packed
            if cudnn and not can_use_cudnn(ARCHITECTURE, dtype):
                yield Finding(name, None, "cuDNN is off, or this is no NVIDIA GPU from Ampere on")
                continue
            try:
                logits, gradients = compute(device, config, packed)
            except (RuntimeError, ValueError) as error:
                yield Finding(name, False, first_line(error))
                continue
            off = relative_error(logits, right_logits)
            yield Finding(f"{name}: logits", off < limits[0], f"off by {off:.1e}, of {limits[0]:.0e} allowed")
            if gradients:
                errors = [relative_error(gradients[path], right) for path, right in right_gradients.items()]
                off, worst = np.max(errors), list(right_gradients)[np.argmax(errors)]
                detail = f"off by {off:.1e}, of {limits[1]:.0e} allowed, at {worst}"
                yield Finding(f"{name}: gradients", bool(off < limits[1]), detail)


def check_training(dtype: str) -> Finding:
    """The built-in trainer's own step, with dropout, must learn one batch."""
    config = TrainConfig("unused", [Source("unused")], STEPS, model=SPEC, dtype=dtype, learning_rate=3e-3)
    network = build_network(ARCHITECTURE, config)
    frozen, trainable = frozen_and_trainable(random_weights(), SPEC, dtype)
    stepper = Stepper(network, frozen, config)
    state, losses = stepper.initial_state(trainable), []
    batch = random_batch(packed=False, copies=stepper.devices.count)
    for step in range(STEPS):
        state, metrics = stepper.train(state, *batch, step)
        losses.append(float(metrics["loss"]))
    name = dtype + " with cuDNN" * network.config.cudnn_attention
    return Finding(f"{name}: training", losses[-1] < losses[0] / 2, f"loss {losses[0]:.2f} to {losses[-1]:.2f}")


def run_benchmark(name: str, size: str, rounds: int) -> Finding:
    """In a process of its own, so that each has the card's memory."""
    options = [f"--size={size}", f"--rounds={rounds}", *TINY[name] * (size == "tiny")]
    start = time.monotonic()
    command = [sys.executable, "-m", f"benchmarks.{name}", *options]
    job = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    print(job.stdout, end="")
    figures = None if job.returncode else json.loads(job.stdout)
    return Finding(name, job.returncode == 0, f"ran for {time.monotonic() - start:.0f} s", figures)


def run_users_path(is_wanted: bool) -> Finding:
    """A first start less a later one is the time of compiling."""
    name = "a user's path"
    if not is_wanted:
        return Finding(name, None, "on a CPU, give --users-path")
    if not (has_extra("timeline") and DATA_SETS["matres"].is_present()):
        return Finding(name, None, "it needs `make install-timeline` and `symtime data get matres`")
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        options = ["training", "answers", "timelines", "--interface=command", "--cold", f"--report={report}"]
        if subprocess.run([sys.executable, "-m", "benchmarks.everything", *options], check=False).returncode:
            return Finding(name, False, "see its output above")
        return Finding(name, True, "fine-tuned, evaluated and built a timeline", json.loads(report.read_bytes()))


def findings(size: str, rounds: int, with_users_path: bool) -> Iterator[Finding]:
    yield from check_numbers(jax.devices()[0], jax.devices("cpu")[0])
    yield from map(check_training, TOLERANCES)
    for name in TINY:
        if jax.default_backend() == "tpu":
            yield Finding(name, None, "its peer needs a GPU")
        else:
            yield run_benchmark(name, size, rounds)
    yield run_users_path(with_users_path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", choices=random_models.ARCHITECTURES, help="the benchmarks' T5; default: t5-large")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--users-path", action="store_true", help="time a user's path even on a CPU")
    parser.add_argument("--report", type=Path, default=Path("runs/accelerator.json"))
    options = parser.parse_args()
    choose_compiler_flags()
    is_cpu, failed = jax.default_backend() == "cpu", []
    report: dict[str, Any] = {"jax": jax.__version__, "device": jax.devices()[0].device_kind, "findings": []}
    options.report.parent.mkdir(parents=True, exist_ok=True)
    print(f"JAX {jax.__version__} on {jax.devices()[0].device_kind}." + " It sees no accelerator." * is_cpu)
    for finding in findings(
        options.size or ("tiny" if is_cpu else "t5-large"), options.rounds, options.users_path or not is_cpu
    ):
        report["findings"].append(finding._asdict())
        options.report.write_text(json.dumps(report, indent=2, default=bool) + "\n", encoding="utf-8")
        verdict = {True: "ok", False: "FAILED", None: "skipped"}[finding.passed]
        print(f"{verdict:8}{finding.name:42}{finding.detail}", flush=True)
        failed += [finding.name] * (finding.passed is False)
    print(f"The report is in {options.report}.")
    if failed:
        remedy = " Set SYMTIME_CUDNN=0 to do without cuDNN." * any("cuDNN" in name for name in failed)
        raise SystemExit(f"Failed: {'; '.join(failed)}.{remedy}")
    print("All checks passed" + ", on the CPU alone." * is_cpu + "." * (not is_cpu))


if __name__ == "__main__":
    main()
