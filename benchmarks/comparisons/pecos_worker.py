"""Train and time PECOS XR-Linear on the matrices in a folder. It needs NumPy 1, so it runs in its own environment."""

import json
import os
import statistics
import sys
import time
from pathlib import Path

import scipy.sparse as sp
from pecos.xmc import Indexer, LabelEmbeddingFactory
from pecos.xmc.xlinear.model import XLinearModel

folder, k, beam = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
threads = int(os.environ.get("OMP_NUM_THREADS", "-1"))
X, Y, queries = (sp.load_npz(folder / f"{name}.npz") for name in ("X", "Y", "queries"))

started = time.perf_counter()
tree = Indexer.gen(LabelEmbeddingFactory.create(Y, X, method="pifa", threads=threads), threads=threads)
model = XLinearModel.train(X, Y, C=tree, threads=threads)
fit = time.perf_counter() - started

model.save(str(folder / "model"))
model = XLinearModel.load(str(folder / "model"), is_predict_only=True, weight_matrix_type="HASH_CHUNKED")
times = []
for _ in range(15):
    started = time.perf_counter()
    scores = model.predict(queries, beam_size=beam, only_topk=k, threads=threads)
    times.append(time.perf_counter() - started)
    input("your turn\n")
sp.save_npz(folder / "scores.npz", scores)
row_times = []
for row in queries[:2000]:
    started = time.perf_counter()
    model.predict(row, beam_size=beam, only_topk=k, threads=1)
    row_times.append(time.perf_counter() - started)
(folder / "times.json").write_text(json.dumps([fit, statistics.median(times[1:]), *row_times]))
