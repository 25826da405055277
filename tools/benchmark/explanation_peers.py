"""Times XGBoost's and onnxruntime's calls, one for each line of input, to alternate with R.

Usage: explanation_peers.py MODEL_FILE DATA_FILE REPLY_FILE

A line is "xgboost ROWS" for SHAP values, "interactions ROWS", or "onnxruntime CALLS" for one row
at a time. Its reply is the seconds taken, and the mean size of the results.
"""

import sys
import time

import numpy as np
import onnxmltools
import onnxruntime
import xgboost
from onnxmltools.convert.common.data_types import FloatTensorType


def main(model_file: str, data_file: str, reply_file: str) -> None:
    model = xgboost.Booster({"nthread": 2}, model_file=model_file)
    model.feature_names = None
    features = model.num_features()
    x = np.ascontiguousarray(np.fromfile(data_file).reshape(features, -1).T, np.float32)
    graph = onnxmltools.convert_xgboost(
        model, initial_types=[("x", FloatTensorType([None, features]))]
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options)
    calls = {
        "xgboost": lambda n: model.predict(xgboost.DMatrix(x[:n]), pred_contribs=True),
        "interactions": lambda n: model.predict(xgboost.DMatrix(x[:n]), pred_interactions=True),
        "onnxruntime": lambda n: [session.run(None, {"x": x[:1]}) for _ in range(n)][0],
    }
    with open(reply_file, "w", buffering=1) as replies:
        for line in sys.stdin:
            peer, count = line.split()
            start = time.perf_counter()
            value = calls[peer](int(count))
            print(time.perf_counter() - start, np.abs(value).mean(), file=replies)


if __name__ == "__main__":
    main(*sys.argv[1:])
