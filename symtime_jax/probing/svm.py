"""The probe itself: scikit-learn's primal linear SVM, with C = 1, on features scaled to [0, 1]."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import LinearSVC

if TYPE_CHECKING:
    from jaxtyping import Float, Int


def fit_and_predict(
    vectors: Float[np.ndarray, "mentions D"],
    train: Int[np.ndarray, "pairs parts"],
    labels: Int[np.ndarray, " pairs"],
    test: Int[np.ndarray, "test_pairs parts"],
) -> Int[np.ndarray, " test_pairs"]:
    """A pair's features are the vectors that its row names, side by side."""
    if len(np.unique(labels)) == 1:  # A fold of a small corpus.
        return np.full(len(test), labels[0])
    train_parts, test_parts = zip(
        *(_compact(vectors, *part) for part in zip(train.T, test.T, strict=True)), strict=True
    )
    svm = LinearSVC(C=1.0, dual=False).fit(sparse.hstack(train_parts, format="csr"), labels)
    return np.asarray(svm.predict(np.hstack(test_parts)))


def _compact(vectors: np.ndarray, train: np.ndarray, test: np.ndarray) -> tuple[sparse.csr_matrix, np.ndarray]:
    """One part's scaled features, rotated so that the k-th most frequent vector has only k that are not zero.

    A rotation changes no dot product, so the SVM is the same one. Its solver passes over zeros, and so runs faster.
    """
    distinct, places, counts = np.unique(train, return_inverse=True, return_counts=True)
    by_frequency = np.argsort(-counts, kind="stable")
    scaler = MinMaxScaler()
    basis, triangle = np.linalg.qr(scaler.fit_transform(vectors[distinct[by_frequency]].astype(np.float64)).T)
    rows = np.argsort(by_frequency)[places]
    return sparse.csr_matrix(triangle.T)[rows], scaler.transform(vectors[test].astype(np.float64)) @ basis
