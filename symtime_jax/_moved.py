"""The module paths of release 0.1.0, which programs and gin files may import.

The packaged gin files use them too, since gin names a function by the path through which it was imported.
"""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

# Each module, and the earlier ones whose names it holds.
_SUCCESSORS = {
    "symtime_gin_configs": "training.gin_files",
    "cli.answering": "cli.evaluate cli.predict",
    "cli.console": "cli.tables",
    "cli.data": "cli.convert cli.extract",
    "cli.models": "cli.export cli.importing cli.train",
    "cli.options": "cli.extras cli.gin_flags",
    "cli.studies": "cli.plot cli.probe cli.recast cli.reproduce",
    "core.errors": "cli.extras core.settings",
    "core.examples": "core.records core.sampling core.spec extraction.candidates",
    "core.files": "core.cache core.text weights.manifest",
    "core.hypotheses": "core.calibration core.hypothesis core.prediction core.text",
    "core.metrics": "core.bootstrap core.calibration inference.duration_scores",
    "core.paths": "weights.paths",
    "core.reports": "reports.figures reports.markdown",
    "datasets.downloads": "data.checked_file",
    "datasets.event_pairs": "core.event_pairs data.pair_corpus data.pair_table data.timeml_pairs",
    "datasets.fields": "data.fields",
    "datasets.matres": "data.matres",
    "datasets.predictions": "data.predictions",
    "datasets.records": "core.records data.record_folder extraction.settings",
    "datasets.registry": "data.checked_file",
    "datasets.rows": "data.checked_file data.rows",
    "datasets.timeml": "data.timeml",
    "datasets.tracie": "data.tracie_lines experiments.easy_hard",
    "datasets.uds_time": "data.uds_time",
    "datasets.word_vectors": "data.word_vectors",
    "extraction.corpora": "extraction.wikitext",
    "extraction.extractor": "extraction.candidates extraction.order",
    "extraction.pipeline": "extraction.stages",
    "model.encoders": "data.entailment data.packing data.word_pieces inference.entailment",
    "model.encoding": "core.batch data.encoding data.packing data.word_pieces",
    "model.ordering": "inference.consistency inference.ordering",
    "model.predictor": "inference.predictor",
    "model.scorer": "inference.runner",
    "nn.classifiers": "nn.bilstm nn.entailment nn.roberta",
    "nn.config": "nn.devices",
    "nn.layers": "nn.attention nn.partitioning",
    "nn.network": "core.batch core.spec",
    "nn.rules": "core.spec nn.head",
    "store.checkpoints": "weights.checkpoints weights.checksum weights.t5x_run",
    "store.hub": "weights.hub weights.tensor_files",
    "store.models": "weights.encoder_run weights.manifest weights.saved_model",
    "store.pretrained": "weights.huggingface weights.roberta",
    "store.transformers_folder": "weights.transformers_folder",
    "studies.paper.catalogue": "experiments.catalogue experiments.published",
    "studies.paper.plan": "experiments.plan",
    "studies.paper.report": "experiments.plot experiments.report",
    "studies.paper.results": "experiments.results",
    "studies.paper.running": "experiments.running",
    "studies.probing.features": "probing.cache probing.encoding probing.features probing.subjects",
    "studies.probing.probes": "probing.prober probing.statistics probing.svm probing.task",
    "studies.probing.recast": "probing.end_points probing.event_phrases probing.recast",
    "studies.probing.report": "probing.plot probing.report",
    "studies.probing.results": "probing.results probing.settings",
    "studies.probing.study": "probing.study",
    "t5x.inference": "t5x.trained",
    "t5x.models": "t5x.optimizers",
    "text.amounts": "extraction.amounts",
    "text.clauses": "extraction.events",
    "text.conjunctions": "extraction.before_after",
    "text.durations": "extraction.duration",
    "text.grammar": "extraction.grammar",
    "text.moments": "extraction.moments",
    "text.narrative": "timeline.aspect timeline.mending timeline.reading timeline.speech",
    "text.sentences": "core.sentences extraction.language extraction.passages",
    "text.times": "extraction.mentions extraction.time_phrases",
    "text.words": "data.clauses data.shortening data.verbs",
    "timeline.cues": "timeline.statements",
    "timeline.guessing": "timeline.asking",
    "timeline.formats.page": "timeline.drawing timeline.page",
    "timeline.formats.picture": "timeline.drawing timeline.picture",
    "timeline.result": "timeline.limits",
    "training.batches": "data.features data.span_corruption training.batching",
    "training.config": "training.optimizer",
    "training.losses": "training.seqio_batches",
    "training.mixture": "training.sources",
    "training.run_folder": "training.selection",
    "training.steps": "training.encoder_step training.selection training.start training.step",
    "training.temperature": "training.calibration",
    "training.trainer": "training.encoder_trainer training.loop",
    "symtime_tasks.features": "symtime_tasks.converters symtime_tasks.preprocessors",
    "symtime_tasks.registry": "symtime_tasks.metrics",
    "symtime_tasks.settings": "symtime_tasks.vocabulary",
}
_RENAMED = {
    "cli.evaluate": {"Answered": "Marked"},
    "cli.export": {"Format": "ExportFormat"},
    "cli.extract": {"CONTEXT_SETTINGS": "BEAM_FLAGS"},
    "cli.gin_flags": {"CONTEXT_SETTINGS": "GIN_FLAGS"},
    "cli.predict": {"Format": "AnswerFormat"},
    "experiments.catalogue": {"Row": "TableRow"},
    "extraction.before_after": {"Pair": "Conjunction"},
    "extraction.duration": {"find_candidates": "find_durations"},
    "extraction.events": {"Event": "Clause"},
    "extraction.mentions": {"Mention": "TimePhrase", "find_mentions": "find_time_phrases"},
    "extraction.order": {"find_candidates": "find_orders"},
    "inference.ordering": {"count_contradictions": "count_on_cycles"},
    "probing.results": {"System": "ProbedSystem"},
    "training.encoder_trainer": {"make_batch": "make_entailment_batch"},
    "weights.encoder_run": {"FORMAT_VERSION": "ENCODER_FORMAT_VERSION"},
}


def _whole(name: str) -> str:
    return name if name.startswith("symtime_") else f"symtime_jax.{name}"


_EARLIER = [(_whole(old), _whole(new)) for new, olds in _SUCCESSORS.items() for old in olds.split()]


class _EarlierModules:
    """Python asks this finder last, and so only for a module that has no file."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        is_package = any(old.startswith(f"{name}.") for old, _ in _EARLIER)
        is_known = is_package or any(old == name for old, _ in _EARLIER)
        return ModuleSpec(name, self, is_package=is_package) if is_known else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        names = vars(module)
        for successor in (importlib.import_module(new) for old, new in _EARLIER if old == module.__name__):
            names |= {name: value for name, value in vars(successor).items() if not name.startswith("_")}
        renamed = _RENAMED.get(module.__name__.removeprefix("symtime_jax."), {})
        names |= {old: names[new] for old, new in renamed.items()}


sys.meta_path.append(_EarlierModules())
