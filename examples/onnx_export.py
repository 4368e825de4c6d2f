"""Write the chosen model as ONNX beside its C, and run both. It needs onnxruntime, from the extra hcc[all].

python examples/onnx_export.py OUTPUT_FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import onnxruntime
from sklearn.datasets import load_wine
from sklearn.model_selection import train_test_split

import hcc

folder = Path(sys.argv[1])
X_train, X_test, y_train, y_test = train_test_split(*load_wine(return_X_y=True), random_state=0)

model = hcc.BHCDClassifier().fit(X_train, y_train)
build = hcc.compile_model(model, test=(X_test, y_test), name="wine", format="onnx")
build.write(folder)

session = onnxruntime.InferenceSession(folder / "wine.onnx")
labels, _ = session.run(None, {"features": X_test.astype(np.float32)})
agreement = (labels == build.predict(X_test).astype(str)).mean()
print(f"onnxruntime agrees with the C on {agreement:.2%} of the test rows")
