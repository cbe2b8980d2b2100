"""Models with seeded coefficients, and the check that an engine scores as Python does."""

import numpy as np
import polars as pl

from oddsmith.encoding.encoder import Encoder, term_rank
from oddsmith.errors import InputError
from oddsmith.model.model import Model, probabilities

BINARY, THREE = ("no", "yes"), ("a", "b", "c")


def model_of(terms, classes=BINARY, *, readings=None, scale=0.5, **options):
    names = tuple(dict.fromkeys(name for term in terms for name in term.columns))
    encoder = Encoder(len(names), names, tuple(sorted(terms, key=term_rank)), readings or {})
    return model_on(encoder, classes, scale=scale, **options)


def model_on(encoder, classes=BINARY, *, scale=0.5, **options):
    random = np.random.default_rng(0)
    n_scores = 1 if len(classes) == 2 else len(classes)
    coef = scale * random.normal(size=(n_scores, encoder.n_features))
    labels = np.array(classes, object if isinstance(classes[0], str) else None)
    return Model(encoder, labels, coef, random.normal(size=n_scores), **options)


def in_python(model, frame):
    """Each row's probabilities and prediction, or NaN and None where Python refuses the row."""
    chances, labels = np.full((frame.height, len(model.coef)), np.nan), [None] * frame.height
    for row in range(frame.height):
        try:
            log_odds = model.log_odds(frame[row])
        except InputError:
            continue
        chances[row] = probabilities(log_odds)[0, model.is_binary :]
        labels[row] = model.classes[model.choose(log_odds)].tolist()[0]
    return chances, labels


def assert_agrees(scored, model, frame, refused=0):
    """`refused` is the number of rows that must have no result."""
    chances, labels = in_python(model, frame)
    assert labels.count(None) == refused
    np.testing.assert_allclose(scored.probabilities, chances, rtol=0, atol=1e-12)
    if scored.predictions is not None:
        pairs = zip(scored.predictions, labels, strict=True)
        assert [(ours, label) for ours, label in pairs if label not in (None, ours)] == []


def with_gaps(values, random, share=0.15):
    return pl.Series([None if random.random() < share else each for each in values.tolist()])
