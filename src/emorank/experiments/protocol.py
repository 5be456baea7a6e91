"""The paper's protocol: tau on 20 random subsets of 200 test clips, CCC on 20 parts, and t-tests over them."""

import numpy as np
from scipy.stats import ttest_rel

from emorank.arrays import Floats, Mask
from emorank.evaluation.metrics import ccc, tau

SUBSETS, SUBSET_CLIPS = 20, 200
LEAST_CLIPS = SUBSETS * SUBSET_CLIPS  # with fewer, the subsets overlap and the t-test overstates
_SMALLEST_PART = 50  # CCC is biased low on a few clips, so a small test set gets fewer parts


class Protocol:
    """One draw of subsets, which all the systems compared share."""

    def __init__(self, truth: Floats, test: Mask, seed: int) -> None:
        random, clips = np.random.default_rng(seed), np.flatnonzero(test)
        self._truth = truth
        self._subsets = {
            "tau": [random.choice(clips, min(SUBSET_CLIPS, len(clips)), replace=False) for _ in range(SUBSETS)],
            "ccc": np.array_split(random.permutation(clips), np.clip(len(clips) // _SMALLEST_PART, 1, SUBSETS)),
        }

    def results(self, metric: str, scores: Floats) -> Floats:
        """[subsets] `tau` or `ccc` of scores [seeds, clips], averaged over the seeds."""
        measure = tau if metric == "tau" else ccc
        each = [
            [measure(one[part].astype(float), self._truth[part]) for part in self._subsets[metric]] for one in scores
        ]
        return np.asarray(np.mean(each, axis=0))

    def p(self, metric: str, scores: Floats, baseline: Floats) -> float | None:
        """A paired t-test: one-tailed for tau, and two-tailed for CCC. None where the gains do not vary."""
        ours, theirs = self.results(metric, scores), self.results(metric, baseline)
        if not np.std(ours - theirs) > 1e-12:
            return None
        return float(ttest_rel(ours, theirs, alternative="greater" if metric == "tau" else "two-sided").pvalue)
