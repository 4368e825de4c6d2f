"""Compile a model that scikit-learn fitted, and compare the C with the original.

python examples/import_sklearn.py OUTPUT_FOLDER
"""

import sys
from pathlib import Path

import pandas as pd
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import hcc

folder = Path(sys.argv[1])
letter = Path(__file__).parent / "letter"
train, test = pd.read_csv(letter / "train.csv"), pd.read_csv(letter / "test.csv")

model = make_pipeline(StandardScaler(), PCA(12), LogisticRegression(max_iter=300))
model.fit(train.drop(columns="label"), train["label"])

# `data` shows hcc the range of each feature. Columns are matched by name.
build = hcc.compile_model(model, data=train, test=test, name="letter", report=folder / "letter.html")
build.write(folder)

agreement = (build.predict(test) == model.predict(test.drop(columns="label"))).mean()
print(f"{build.summary['flash_bytes']} bytes; the C agrees with scikit-learn on {agreement:.2%} of the test rows")
