"""Train and time Omikuji on the matrices in a folder, in the peers' environment."""

import json
import os
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import omikuji
import scipy.sparse as sp

folder, k, beam = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
threads = int(os.environ.get("OMP_NUM_THREADS", os.cpu_count() or 1))
X, Y, queries = (sp.load_npz(folder / f"{name}.npz") for name in ("X", "Y", "queries"))


def pairs_of(row: sp.csr_matrix) -> list[tuple[int, float]]:
    return list(zip(row.indices.tolist(), row.data.tolist(), strict=True))


with (folder / "train.txt").open("w") as file:
    print(*X.shape, Y.shape[1], file=file)
    for row, labels in zip(X, Y, strict=True):
        print(",".join(map(str, labels.indices)), *(f"{f}:{value:.6g}" for f, value in pairs_of(row)), file=file)

started = time.perf_counter()
model = omikuji.Model.train_on_data(str(folder / "train.txt"), n_threads=threads)
fit = time.perf_counter() - started

rows = [pairs_of(row) for row in queries]
shares = [rows[len(rows) * i // threads : len(rows) * (i + 1) // threads] for i in range(threads)]
model.densify_weights(0.1)
model.init_prediction_thread_pool(threads)


def predict(share: list) -> list:
    return [model.predict(row, beam_size=beam, top_k=k) for row in share]


times = []
with ThreadPoolExecutor(threads) as pool:
    while len(times) < 3 and sum(times) < 10:
        started = time.perf_counter()
        found = [best for share in pool.map(predict, shares) for best in share]
        times.append(time.perf_counter() - started)
        input("your turn\n")
labels, scores = zip(*(pair for best in found for pair in best), strict=True)
indptr = np.cumsum([0, *map(len, found)])
sp.save_npz(folder / "scores.npz", sp.csr_matrix((scores, labels, indptr), (len(rows), Y.shape[1])))
(folder / "times.json").write_text(json.dumps([fit, statistics.median(times)]))
