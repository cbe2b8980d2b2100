"""Choose the scorer that suits a model."""

from oddsmith.encoding.bins import card_terms
from oddsmith.export.one_record.card_scorer import CardScorer
from oddsmith.export.one_record.scorer import Scorer
from oddsmith.files import FilePath
from oddsmith.model.file import read_model
from oddsmith.model.model import Model


def load_scorer(path: FilePath) -> Scorer:
    """Read any model file as a Scorer, without importing scikit-learn or Numba."""
    return scorer_for(read_model(path).model)


def scorer_for(model: Model) -> Scorer:
    return CardScorer(model) if card_terms(model.encoder.terms) else Scorer(model)
