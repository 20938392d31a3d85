"""The chance that a pattern is right about a voice, which falls with the voice's distance."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import isotonic_regression

import sopd
from sopd_plugins.recognizers.calibrated.trials import Trials


@dataclass(frozen=True)
class Reach:
    distances: sopd.Floats
    confidences: sopd.Floats

    @classmethod
    def learn(cls, trials: Trials, is_right: np.ndarray, horizon: float) -> Reach:
        """Fit a falling curve to the trials. It is 1 at distance 0, and 0 beyond the horizon."""
        order = np.argsort(trials.distances)
        distances, weights = trials.distances[order], trials.weights[order]
        chances = isotonic_regression(is_right[order], weights=weights, increasing=False).x
        inside = (distances > 0) & (distances < horizon)
        last = chances[inside][-1] if inside.any() else 0
        return cls(np.r_[0, distances[inside], horizon], np.r_[1, chances[inside].clip(0, 1), last])

    def confidence(self, distance: float) -> float:
        return float(np.interp(distance, self.distances, self.confidences, right=0))

    def radius(self, target: float) -> float:
        """Return the distance at which the confidence falls under the target."""
        under = np.flatnonzero(self.confidences < target)
        if not len(under):
            return float(self.distances[-1])
        pair = [under[0], under[0] - 1]
        return float(np.interp(target, self.confidences[pair], self.distances[pair]))
