"""The contents of token files."""

import io
import json

import numpy as np
from harness import QUICK

TRAIN = ["convergence", *QUICK, "--threads", 1]


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def lines(samples):
    return "".join(json.dumps(sample) + "\n" for sample in samples)


def json_lines(rows):
    return lines({"input_ids": row.tolist()} for row in rows)
