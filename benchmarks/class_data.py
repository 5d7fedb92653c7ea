"""Features and class labels, in the shapes that people give to logistic regression."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
from bench_least_squares import public_data
from sklearn.feature_extraction.text import TfidfTransformer

Data = tuple[Any, np.ndarray]


def noise(n: int, d: int, classes: int, is_raw: bool = False) -> Data:
    """Standard normal columns; or, if raw, correlated ones in units from 0.1 to 1,000."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, d))
    if is_raw:
        X += rng.standard_normal((n, 1))
    scores = X @ rng.standard_normal((d, classes)) / np.sqrt(d)
    y = (scores + rng.gumbel(size=(n, classes))).argmax(1)
    if is_raw:
        X += rng.uniform(0, 5, d)
        X *= 10 ** rng.uniform(-1, 3, d)
    return X, y


def embeddings(n: int, d: int, classes: int) -> Data:
    """Float32 rows of length 1, around a centre for each class. Their spectrum is a power law."""
    rng = np.random.default_rng(1)
    y = rng.integers(classes, size=n)
    centres = 3 / np.sqrt(d) * rng.standard_normal((classes, d)) + 0.3 * rng.standard_normal(d)
    spectrum = np.arange(1, d + 1) ** -0.5
    rotation = np.linalg.qr(rng.standard_normal((d, d)))[0]
    X = (rng.standard_normal((n, d)) + centres[y]) * spectrum @ rotation
    return (X / np.linalg.norm(X, axis=1, keepdims=True)).astype(np.float32), y


def text(n: int, d: int, classes: int) -> Data:
    """Tf-idf of 80 words a row, by Zipf's law. A twelfth of them belong to the row's topic."""
    rng = np.random.default_rng(1)
    length, topic_words = 80, 400
    frequency = 1 / (np.arange(d) + 10)
    words = rng.choice(d, (n, length), p=frequency / frequency.sum())
    of_topic = rng.choice(d, (classes, topic_words), p=frequency**0.5 / np.sum(frequency**0.5))
    topic = rng.integers(classes, size=n)
    special = of_topic[topic[:, None], rng.integers(topic_words, size=(n, length))]
    words = np.where(rng.random((n, length)) < 1 / 12, special, words)
    places = np.repeat(np.arange(n), length), words.ravel()
    counts = scipy.sparse.csr_array((np.ones(words.size), places), shape=(n, d))
    y = np.where(rng.random(n) < 0.15, rng.integers(classes, size=n), topic)
    return TfidfTransformer().fit_transform(counts), y


def table(n: int, levels: tuple[int, ...]) -> Data:
    """Four standardised numbers, and factors whose levels are of unequal frequency."""
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.standard_normal((n, 4)), columns=["a", "b", "c", "d"])
    score = 0.3 * frame.to_numpy().sum(axis=1)
    for count in levels:
        frequency = 1 / (np.arange(count) + count / 20)
        level = rng.choice(count, n, p=frequency / frequency.sum())
        frame[f"of_{count}"] = pd.Categorical(level)
        score += 0.5 * rng.standard_normal(count)[level]
    return frame, (score + rng.logistic(size=n) > 1).astype(int)


def spam() -> Data:
    rows = np.loadtxt(public_data.path("real/spambase.data"), delimiter=",")
    return rows[:, :-1].copy(), rows[:, -1].astype(int)


def usps() -> Data:
    rows = np.loadtxt(public_data.path("lfd/zip.train.gz"))
    return rows[:, 1:].copy(), rows[:, 0].astype(int)
