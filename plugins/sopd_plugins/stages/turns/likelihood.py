"""How likely two stretches of one stream's speech are to be one person's.

A piece is about a second of speech. The model is a spherical PLDA: a piece is its speaker's mean,
plus an offset for the turn, plus noise. So a short turn may lie far from its voice, while two
voices that have both been heard for long are told apart by a small difference. A score is a
log-likelihood ratio per dimension, against a stranger.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import sopd

TURN_VARIANCE = 0.07
"""The variance between the embeddings of one person's turns, as a share of that between people."""
SPECTRUM_TURNS, SPECTRUM_PEOPLE = 0.17, 1.0
"""What turns and people add to the variance of a difference of spectra, where a piece adds 1."""
PRIOR_SECONDS = 8
"""How much the typical noise counts against what this stream has shown."""
PIECE_SHARE = 0.6
"""Two pieces of one person are this much as alike as a full window and that person's mean."""
_MOST_NOISE = 3
"""So that one odd piece cannot blur all later spectra."""


@dataclass(frozen=True, eq=False)
class Sample:
    """Some pieces: the sums of their unit embeddings and spectra, weighted by seconds of speech."""

    total: sopd.Floats
    spectra: sopd.Floats
    seconds: float

    def __add__(self, other: Sample) -> Sample:
        return Sample(
            self.total + other.total, self.spectra + other.spectra, self.seconds + other.seconds
        )

    def capped(self, seconds: float) -> Sample:
        share = min(1, seconds / self.seconds)
        return Sample(self.total * share, self.spectra * share, self.seconds * share)

    def mean_cosine(self, other: Sample) -> float:
        return float(self.total @ other.total) / (self.seconds * other.seconds)

    @cached_property
    def own_cosine(self) -> float:
        return self.mean_cosine(self)

    @cached_property
    def spectrum(self) -> sopd.Floats:
        return self.spectra / self.seconds

    def spectral_distance(self, other: Sample) -> float:
        """Return the mean squared difference, from which the stream's own colouring cancels."""
        difference = self.spectrum - other.spectrum
        return float(difference @ difference) / len(difference)


class Model:
    """Learns from a stream how much one person's pieces vary in it."""

    def __init__(self, cosines: sopd.Cosines) -> None:
        self._stranger = cosines.stranger
        self._own = cosines.stranger + PIECE_SHARE * (cosines.own - cosines.stranger)
        self._spectral_noise = 1.0
        self._seconds = float(PRIOR_SECONDS)

    @property
    def prior_share(self) -> float:
        """How far scores still rest on the typical noise, and not on this stream's."""
        return PRIOR_SECONDS / self._seconds

    def observe(self, one: Sample, following: Sample) -> None:
        """Learn from two parts of one turn."""
        self._seconds += (seconds := min(one.seconds, following.seconds))
        share = seconds / self._seconds
        noise = one.spectral_distance(following) / (1 / one.seconds + 1 / following.seconds)
        self._own += share * (one.mean_cosine(following) - self._own)
        self._spectral_noise += share * (min(noise, _MOST_NOISE) - self._spectral_noise)

    def by_embedding(self, sample: Sample, voice: Sample) -> float:
        between, noise = self._variances()
        trust = between / (between + noise / voice.seconds)
        spread = TURN_VARIANCE * between + noise / sample.seconds
        if_same, if_other = spread + between * (1 - trust), spread + between
        xx, xv, vv = (
            cosine - self._stranger
            for cosine in (sample.own_cosine, sample.mean_cosine(voice), voice.own_cosine)
        )
        distance = xx - 2 * trust * xv + trust**2 * vv
        return (math.log(if_other / if_same) + xx / if_other - distance / if_same) / 2

    def by_spectrum(self, sample: Sample, voice: Sample) -> float:
        if_same = SPECTRUM_TURNS + 1 / sample.seconds + 1 / voice.seconds
        if_other = if_same + SPECTRUM_PEOPLE
        distance = sample.spectral_distance(voice) / max(self._spectral_noise, 0.1)
        return (math.log(if_other / if_same) + distance / if_other - distance / if_same) / 2

    def correlation(self, one: Sample, other: Sample) -> float:
        """Estimate the correlation of two voices' true means, which is 1 if they are the same."""
        between, noise = self._variances()
        first, second = (
            max(each.own_cosine - self._stranger - noise / each.seconds, between / 2)
            for each in (one, other)
        )
        return (one.mean_cosine(other) - self._stranger) / math.sqrt(first * second)

    def _variances(self) -> tuple[float, float]:
        """Return the embeddings' variance between people, and between one person's pieces."""
        return max(self._own - self._stranger, 1e-3), max(1 - self._own, 1e-3)
