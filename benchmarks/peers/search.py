"""Time one peer's self-join of a saved matrix: search.py PEER MATRIX.npz K THRESHOLD THREADS OUT.npz"""

import json
import sys
import time

from scipy import sparse

peer, source, k, threshold, threads, target = sys.argv[1:]
matrix = sparse.load_npz(source)
transposed = matrix.T.tocsr()  # not counted against the peer
search = __import__(peer).sp_matmul_topn

start = time.perf_counter()
found = search(matrix, transposed, top_n=int(k), threshold=float(threshold) or None, sort=True, n_threads=int(threads))
print(json.dumps({"seconds": time.perf_counter() - start}))
sparse.save_npz(target, found, compressed=False)
