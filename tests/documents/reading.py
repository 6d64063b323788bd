"""What the tests of the formats share."""

from symtime_jax import read_document
from symtime_jax.core.blocks import Kind
from symtime_jax.documents.layout import lay_out


def quotable(path, kinds=(Kind.PROSE, Kind.ITEM, Kind.HEADING)):
    """The sentences and rows of a file, as citations would quote them."""
    layout = lay_out(read_document(path).text)
    blocks = [block for block in layout.blocks if block.kind in kinds]
    spans = [span for block in blocks for span in ([(block.start, block.end)] if block.cells else block.sentences)]
    return [layout.story[start:end] for start, end in spans]


def headers(path):
    return quotable(path, [Kind.HEADER])


def saved(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path
