"""Sets mercer's novelty beside scikit-learn's outlier detectors, on test rows whose columns have been shuffled apart.

usage: novelty.py MERCER FOLDER [FLAGS FOR TRAIN]

FOLDER is as for the Go program beside this. The rivals get standardised numbers and one-hot categories.
"""
import io
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import IsolationForest
from sklearn.impute import SimpleImputer
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import LocalOutlierFactor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def measure(mercer, file, flags):
    training, test = (pd.read_csv(str(file).replace(".train.", part)).iloc[:, :-1] for part in (".train.", ".test."))
    rng = np.random.default_rng(0)
    rows = pd.concat([test, test.apply(lambda column: rng.permutation(column.values))])
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([mercer, "train", file, "--out", f"{folder}/model", *flags], check=True, capture_output=True)
        run = subprocess.run([mercer, "predict", f"{folder}/model", "-", "--novelty"], input=rows.to_csv(index=False).encode(), check=True, capture_output=True)
    scores = {"mercer": pd.read_csv(io.BytesIO(run.stdout))["novelty"].values}
    coding = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    ).fit(training)
    rivals = {"IsolationForest": IsolationForest(n_estimators=300, random_state=0)}
    rivals |= {f"LOF {k}": LocalOutlierFactor(k, novelty=True) for k in (5, 10, 20)}
    for name, rival in rivals.items():
        scores[name] = -rival.fit(coding.transform(training)).score_samples(coding.transform(rows))
    areas = {name: roc_auc_score(np.arange(len(rows)) >= len(test), score) for name, score in scores.items()}
    return areas | {"flagged": np.mean(scores["mercer"][: len(test)] > 0.95)}


mercer, folder, *flags = sys.argv[1:]
table = pd.DataFrame({file.name.split(".")[0]: measure(mercer, file, flags) for file in sorted(Path(folder).glob("data/*.train.csv.gz"))})
print(table.assign(mean=table.mean(axis=1)).T.round(3))
