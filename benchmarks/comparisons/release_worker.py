"""Fit or score records on one thread whenever asked, and print the time. It runs in any release's environment."""

import sys
import time

import pyarrow.parquet as pq

import fastbayes as fb

train, test = (pq.read_table(f"{sys.argv[1]}/{part}.parquet") for part in ("train", "test"))
fields = ["title", "body"]
model = fb.TextClassifier(n_jobs=1)
jobs = {
    "fit": lambda: model.fit(train.select(fields), train["tags"]),
    "top-5": lambda: model.predict_top_k(test.select(fields), 5),
}
for line in sys.stdin:
    started = time.perf_counter()
    jobs[line.strip()]()
    print(time.perf_counter() - started, flush=True)
