"""Tables that are far smaller than what they stand for."""

import numpy as np
import pyarrow as pa


def repeated(value, rows):
    return pa.DictionaryArray.from_arrays(np.zeros(rows, np.int8), [value])


def labelled(rows, keys, label="eu"):
    labels = {f"context.k{key}": repeated(label, rows) for key in range(keys)}
    return pa.table({"service": repeated("a", rows), "response_time": np.ones(rows)} | labels)
