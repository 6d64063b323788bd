import csv

import pytest

from tests.helpers import LABELLED, ROOT

VERBS = ("opened", "rose", "fell", "closed")


def tracie_lines(path):
    with path.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    answer = {"entailment": "positive", "contradiction": "negative"}
    return "".join(f"event: {r['hypothesis']} story: {r['story']}\tanswer: {answer[r['label']]}\n" for r in rows)


def timeml(number):
    sentences = (f'Market {number} <EVENT eid="e{n}">{verb}</EVENT> on day {n}.' for n, verb in enumerate(VERBS))
    instances = (f'<MAKEINSTANCE eventID="e{n}" eiid="ei{n}"/>' for n in range(len(VERBS)))
    return f"<TimeML><TEXT>{' '.join(sentences)}</TEXT>{''.join(instances)}</TimeML>"


def matres_rows(numbers):
    pairs = [(0, 1, "BEFORE"), (2, 1, "AFTER"), (2, 3, "BEFORE"), (0, 3, "VAGUE")]
    return "".join(f"news{n}\t{VERBS[a]}\t{VERBS[b]}\t{a}\t{b}\t{label}\n" for n in numbers for a, b, label in pairs)


@pytest.fixture(scope="session")
def toy_data(tmp_path_factory):
    """A data folder with a few rows in place of each published file."""
    words = "It///it///X///B rose///rise///X///E1 once///once///X///M it///it///X///M opened///open///X///E2"
    contrast = f'<DATA><SENTENCE DOCID="a" LABEL="AFTER">{words}</SENTENCE></DATA>'
    files = {
        "tracie/iid/tracie_train.txt": tracie_lines(LABELLED),
        "tracie/uniform-prior/tracie_train_uniform_prior.txt": tracie_lines(LABELLED),
        "tracie/iid/tracie_test.txt": tracie_lines(ROOT / "examples/held_out.csv"),
        "matres/timebank.txt": matres_rows(range(3)),
        "matres/aquaint.txt": matres_rows(range(3, 5)),
        "matres/platinum.txt": matres_rows(range(5, 7)),
        "matres_contrast/Platinum_subset_perturbed.xml": contrast,
    } | {f"tempeval3/news{number}.tml": timeml(number) for number in range(7)}
    folder = tmp_path_factory.mktemp("data")
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder
