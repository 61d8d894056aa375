"""Time string_grouper's self-join, from strings to pairs: match_strings.py NAMES.parquet K THRESHOLD THREADS"""

import json
import sys
import time

import numpy as np
import pandas as pd
from string_grouper import match_strings

source, k, threshold, threads = sys.argv[1:]
names = pd.read_parquet(source).iloc[:, 0].dropna().drop_duplicates()

start = time.perf_counter()
pairs = match_strings(
    names,
    max_n_matches=int(k) + 1,  # it counts the row itself
    min_similarity=float(threshold),
    number_of_processes=int(threads),
    tfidf_matrix_dtype=np.float32,
)
print(json.dumps({"seconds": time.perf_counter() - start, "pairs": len(pairs)}))
