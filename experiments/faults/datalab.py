"""cleanlab's Datalab, on one exact neighbour graph that all its settings share."""

import contextlib
import io

import numpy as np
from cleanlab import Datalab
from sklearn.neighbors import NearestNeighbors


def neighbour_graph(features: np.ndarray, metric: str, count: int):
    return NearestNeighbors(n_neighbors=count, metric=metric).fit(features).kneighbors_graph(mode="distance")


def issues(graph, kind: str, **settings):
    lab = Datalab({"row": range(graph.shape[0])})
    with contextlib.redirect_stdout(io.StringIO()):
        lab.find_issues(knn_graph=graph, issue_types={kind: settings})
    return lab.get_issues(kind)


def nearest(graph, count: int):
    """The graph of each row's first `count` neighbours."""
    rows = graph.shape[0]
    data, indices = (part.reshape(rows, -1)[:, :count].ravel() for part in (graph.data, graph.indices))
    return type(graph)((data, indices, np.arange(rows + 1) * count), shape=graph.shape)
