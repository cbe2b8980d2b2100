"""One raw record of 20 mixed fields to a probability: `model.scorer()` beside its peers.

Every entrant scores the same coefficients. onnxruntime is timed on each graph and input layout
that users have, with its tensors built beforehand, and the ratio is to the fastest.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
from skl2onnx import convert_sklearn
from skl2onnx.common.data_types import FloatTensorType, StringTensorType
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from benchmarks.timing import best_time, duration, print_table, run_process
from oddsmith.encoding.columns import columns_of
from oddsmith.encoding.learning import learn_encoder
from oddsmith.export.one_record.scorer import Scorer
from oddsmith.export.onnx import to_onnx
from oddsmith.model.file import write_model
from oddsmith.model.model import Model

NUMBERS = [f"number_{place}" for place in range(12)]
TEXTS = [f"text_{place}" for place in range(8)]
N_RECORDS = 2000


def make_frame():
    random = np.random.default_rng(0)
    columns = {name: random.normal(size=N_RECORDS) for name in NUMBERS[:6]}
    columns |= {name: random.poisson(3, N_RECORDS) for name in NUMBERS[6:]}
    for name, n_levels in zip(TEXTS, [2, 3, 5, 8, 12, 20, 50, 100], strict=True):
        columns[name] = [f"level {code}" for code in random.integers(n_levels, size=N_RECORDS)]
    frame = pd.DataFrame(columns)
    return frame, (frame[NUMBERS[0]] + random.logistic(size=N_RECORDS) > 0).astype(int)


def fit_both(frame, y):
    """A scikit-learn pipeline, which takes columns by position, and the same as our Model."""
    steps = [
        ("numbers", "passthrough", list(range(len(NUMBERS)))),
        ("texts", OneHotEncoder(handle_unknown="ignore"), list(range(len(NUMBERS), 20))),
    ]
    pipeline = make_pipeline(ColumnTransformer(steps), LogisticRegression(max_iter=1000))
    fit = pipeline.fit(frame, y)[-1]
    encoder, _ = learn_encoder(columns_of(frame))
    return pipeline, Model(encoder, fit.classes_, fit.coef_, fit.intercept_)


def onnx_entrant(graph, feeds, output):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    run = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"]).run
    return lambda: [run([output], feed)[0] for feed in feeds]


def converted_entrant(pipeline, frame, groups):
    """skl2onnx's graph, with one input tensor for each group of columns."""
    types, arrays = [], {}
    for columns in groups:
        is_text = columns[0] in TEXTS
        kind = StringTensorType if is_text else FloatTensorType
        types.append((columns[0], kind([None, len(columns)])))
        arrays[columns[0]] = np.ascontiguousarray(frame[columns], object if is_text else "f4")
    options = {id(pipeline[-1]): {"zipmap": False}}
    graph = convert_sklearn(pipeline, initial_types=types, options=options)
    return onnx_entrant(graph.SerializeToString(), single_rows(arrays), "probabilities")


def single_rows(arrays):
    return [
        {name: each[row : row + 1] for name, each in arrays.items()} for row in range(N_RECORDS)
    ]


def start_up(model):
    with tempfile.TemporaryDirectory() as folder:
        write_model(path := Path(folder, "model.json"), model)
        code = "import sys, oddsmith; oddsmith.load_scorer(sys.argv[1])"
        return min(run_process([sys.executable, "-c", code, path]).seconds for _ in range(3))


def main():
    frame, y = make_frame()
    pipeline, model = fit_both(frame, y)
    expected = pipeline.predict_proba(frame)[:, 1]
    score, records = Scorer(model), frame.to_dict("records")
    typed = {name: frame[name].to_numpy(object if name in TEXTS else "f8") for name in frame}
    rows = [frame.iloc[[row]] for row in range(20)]
    entrants = {
        "oddsmith's scorer": lambda: [score(record) for record in records],
        "onnxruntime, skl2onnx's graph, two inputs": converted_entrant(
            pipeline, frame, [NUMBERS, TEXTS]
        ),
        "onnxruntime, skl2onnx's graph, 20 inputs": converted_entrant(
            pipeline, frame, [[name] for name in frame]
        ),
        "onnxruntime, oddsmith's graph": onnx_entrant(
            to_onnx(model), single_rows(typed), "probability"
        ),
        "scikit-learn Pipeline": lambda: [pipeline.predict_proba(row) for row in rows],
    }
    times = {}
    for name, work in entrants.items():
        seconds, results = best_time(work, repeats=10, budget=2.0)
        found = [np.ravel(result)[-1] for result in results]
        np.testing.assert_allclose(found, expected[: len(found)], atol=1e-5)
        times[name] = seconds / len(results)
    ours = times["oddsmith's scorer"]
    table = [(name, duration(each), f"{each / ours:,.1f}x") for name, each in times.items()]
    print_table(["One record of 20 fields", "Time", "Against the scorer"], table)
    print(f"\nA new process that calls `load_scorer` takes {duration(start_up(model))}.")


if __name__ == "__main__":
    main()
