"""What `oddsmith fit` and `oddsmith predict` do, as a pandas and scikit-learn script.

python commands_peer.py fit DATA TARGET MODEL [C]
python commands_peer.py predict MODEL DATA OUTPUT
"""

import pickle
import sys
from pathlib import Path

import pandas as pd

HOLDOUT_ABOVE = 50_000


def fit(data, target, output, C=None):
    from sklearn.compose import make_column_selector, make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
    from sklearn.metrics import accuracy_score, log_loss, roc_auc_score
    from sklearn.model_selection import cross_val_predict, train_test_split
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    X = pd.read_csv(data)
    y = X.pop(target)
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    encoder = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore"),
    )
    # The default solver is the fastest here. As in `oddsmith fit`: ten penalties, four folds.
    tuned = LogisticRegressionCV(cv=4, scoring="neg_log_loss", l1_ratios=(0,))
    model = make_pipeline(encoder, LogisticRegression(C=float(C)) if C else tuned)
    if len(X) > HOLDOUT_ABOVE:
        X_fit, X_held, y_fit, held = train_test_split(X, y, test_size=0.2, random_state=0)
        chances = model.fit(X_fit, y_fit).predict_proba(X_held)
        if not C:
            model = make_pipeline(encoder, LogisticRegression(C=model[-1].C_))
    else:
        held, chances = y, cross_val_predict(model, X, y, method="predict_proba")
    model.fit(X, y)
    predicted = model.classes_[chances.argmax(axis=1)]
    print(log_loss(held, chances), roc_auc_score(held, chances[:, 1]))
    print(accuracy_score(held, predicted))
    Path(output).write_bytes(pickle.dumps(model))


def predict(model_file, data, output):
    model, table = pickle.loads(Path(model_file).read_bytes()), pd.read_csv(data)
    chances = model.predict_proba(table)
    table["probability"] = chances[:, 1]
    table["prediction"] = model.classes_[chances.argmax(axis=1)]
    table.to_csv(output, index=False)


if __name__ == "__main__":
    {"fit": fit, "predict": predict}[sys.argv[1]](*sys.argv[2:])
