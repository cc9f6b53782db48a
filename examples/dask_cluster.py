"""Train and tag on a Dask cluster. This one has two processes on this computer."""

import dask.dataframe as dd
import pandas as pd
from dask.distributed import Client, LocalCluster
from tickets import make_tickets

import fastbayes as fb

if __name__ == "__main__":
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster, Client(cluster):
        tickets = dd.from_pandas(pd.DataFrame(make_tickets(8000)), npartitions=8)  # or dd.read_parquet
        tagger = fb.distributed.fit(fb.TextClassifier(), tickets["body"], tickets["tags"])
        tagged = fb.distributed.predict(tagger, tickets["body"], k=2).assign(id=tickets["id"])
        print(tagged.head(3).to_dict("records"))  # or tagged.to_parquet
