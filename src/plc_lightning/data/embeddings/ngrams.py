"""Features of text in any language from its spelling alone. They need no model and no download."""

from collections.abc import Sequence

import numpy as np

DIMENSIONS = 1_024
#: Where a text is cut, unless the whole of it counts.
MAX_CHARACTERS = 2_000
_CHUNK_ROWS = 2_000


def ngram_features(texts: Sequence[str], whole: bool = True) -> np.ndarray:
    """(rows, 1024) float32 of unit length: which runs of 3 to 5 characters a text has, hashed.

    A row's features do not depend on the other rows, so new texts can be encoded later.
    """
    from sklearn.feature_extraction import FeatureHasher
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.preprocessing import normalize

    runs = CountVectorizer(analyzer="char_wb", ngram_range=(3, 5)).build_analyzer()
    hasher = FeatureHasher(DIMENSIONS, input_type="string", dtype=np.float32)
    features = np.empty((len(texts), DIMENSIONS), np.float32)
    for start in range(0, len(texts), _CHUNK_ROWS):
        chunk = (text if whole else text[:MAX_CHARACTERS] for text in texts[start : start + _CHUNK_ROWS])
        counts = hasher.transform(set(runs(text.encode(errors="replace").decode())) for text in chunk)
        features[start : start + _CHUNK_ROWS] = normalize(counts).toarray()
    return features
