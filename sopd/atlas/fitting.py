"""corpus -> windows -> embed -> cluster -> interpret -> atlas"""

import logging
import math
from collections.abc import Sequence

from sopd.atlas.atlas import Atlas, unit_length
from sopd.config import Config
from sopd.corpus.corpus import Corpus
from sopd.corpus.embedding import embed_speech
from sopd.corpus.listener import Listener
from sopd.errors import SopdError
from sopd.host import stages
from sopd.host.host import Host

log = logging.getLogger(__name__)

MIN_SHARE = 0.04
"""The default minimum size of a pattern. The paper's is 2,000 of about 47,150."""
MAX_COLUMNS = 8
"""Every subset of the columns forms classes, so each further one doubles the work."""


def fit(corpus: Corpus, columns: Sequence[str], config: Config) -> Atlas:
    host = Host(config)
    labels = corpus.labels(columns)
    if len(labels) > MAX_COLUMNS:
        raise SopdError(f"there are {len(labels)} label columns; --label can pick {MAX_COLUMNS}")
    clusterer, interpreter = host.plugin("clusterer"), host.plugin("interpreter")
    makers = {"clusterer": stages.maker(clusterer), "interpreter": stages.maker(interpreter)}
    embeddings = corpus.embeddings
    if embeddings is None:
        listener = Listener(host)
        makers["embedder"] = listener.maker
        files, embeddings = embed_speech(corpus.paths, listener, config.cache)
        labels = {name: [values[file] for file in files] for name, values in labels.items()}
    if len(embeddings) < 2:
        raise SopdError(f"an atlas needs at least 2 embeddings, and there are {len(embeddings)}")
    if config.normalize:
        embeddings = unit_length(embeddings)
    min_size = config.min_size or max(2, math.ceil(MIN_SHARE * len(embeddings)))
    hierarchy = stages.cluster(clusterer, embeddings, min_size)
    meanings = stages.interpret(interpreter, hierarchy, labels)
    if not hierarchy.patterns:
        log.warning(
            "found no patterns: no split leaves %d or more of the %d embeddings on each side; "
            "try a smaller --min-size, or more voices",
            min_size,
            len(embeddings),
        )
    elif labels and not meanings:
        log.warning("no pattern matches a class well enough; try --set interpreter.min_score=0")
    return Atlas(embeddings, config.normalize, labels, hierarchy, min_size, meanings, makers)
