"""The classical peer, on every core, with C tuned across speakers. benchmarks/peers.py runs it in its folder."""

import os

import numpy as np
import opensmile
import pandas as pd
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

if __name__ == "__main__":
    table = pd.read_csv("all.csv")
    smile = opensmile.Smile(opensmile.FeatureSet.eGeMAPSv02, num_workers=os.cpu_count())
    features, train = smile.process_files(table.file).to_numpy(), (table.split == "train").to_numpy()
    grid = {"svr__C": [0.1, 0.3, 1, 3, 10], "svr__epsilon": [0.03, 0.1]}
    search = GridSearchCV(make_pipeline(StandardScaler(), SVR()), grid, cv=GroupKFold(5))
    scores = [
        search.fit(features[train], table[name][train], groups=table.speaker[train]).predict(features[~train])
        for name in ("arousal", "valence", "dominance")
    ]
    np.savetxt("opensmile.txt", np.array(scores).T)
