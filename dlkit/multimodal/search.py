"""The global search: every angle and shift at a coarse scale, then a contest among the best."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import fft

from dlkit.core.arrays import Array
from dlkit.core.jit import kernel
from dlkit.core.threads import map_chunks
from dlkit.multimodal.metrics import ssd_cost
from dlkit.multimodal.pyramid import Level, turn
from dlkit.multimodal.refine import descend

FINALISTS = 5
PEAKS_PER_ANGLE = 2
SAME_PEAK = 3.0  # poses closer than this many pixels of their level are one answer
REACH = 3  # of the neighbourhood that `_detail` subtracts
CHUNK_VALUES = 2**17


@dataclass(frozen=True, eq=False)
class Match:
    """A pose, as `refine.pose_of` defines it, and how strongly the images support it.

    Negative evidence is support for the pose with the contrast of one image reversed.
    """

    pose: Array
    evidence: float


def search(fixed: Level, moving: Level, metric: str, factor: int) -> tuple[Array, float]:
    """The best pose on these levels, and its score: 1 - (its best rival's evidence / its own).

    Unrelated images match somewhere by chance, but then about as well somewhere else.
    The exhaustive part runs on images shrunk by a further `factor`.
    """
    features = [(fixed, moving)]
    if metric == "mi":  # across modalities, contrast may be reversed, or only the edges shared
        features.append((_edges(fixed), _edges(moving)))
    finalists = []
    for (a, b), reversible in zip(features, (metric == "mi", False), strict=False):
        small = _detail(a.shrunk(factor))
        peaks = _peaks(small, _detail(b.shrunk(factor)), reversible)
        a, b = _detail(a), _detail(b)
        for peak in _distinct(peaks, small.radius, FINALISTS):
            pose = peak.pose * (a.radius / small.radius, factor, factor)
            pose[1:] += (factor - 1) / 2
            finalists.append(_polished(a, b if peak.evidence > 0 else b.holding(-b.values), pose))
    best, *rivals = _distinct(finalists, fixed.radius, 2)
    rival = rivals[0].evidence if rivals else 0.0
    return best.pose, 1 - rival / best.evidence if best.evidence > 0 else 0.0


def _edges(level: Level) -> Level:
    down, across = np.gradient(level.values)
    return level.holding(np.sqrt(down**2 + across**2))


def _detail(level: Level) -> Level:
    """The image without its shading, squashed so that no small bright part outvotes the rest."""
    detail = _high_pass(np.pad(level.values, REACH, constant_values=np.nan))
    size = math.sqrt(np.nansum(detail**2) / max(level.area, 1))
    return level.holding(np.tanh(detail / (2 * size + 1e-6)))


def _peaks(fixed: Level, moving: Level, reversible: bool) -> list[Match]:
    """The highest peaks of the correlation over all shifts, by FFT, at each of many angles."""
    side = math.ceil(math.hypot(*fixed.values.shape))
    size = [fft.next_fast_len(max(side, n + side * 3 // 5), True) for n in moving.values.shape]
    spectrum = fft.rfft2(np.nan_to_num(moving.values), size)
    margin = (np.array(size) - moving.values.shape) / 2  # the FFT wraps shifts around
    radians = np.linspace(0, np.pi, math.ceil(2 * fixed.radius), endpoint=False)

    def correlate(which: slice) -> Array:
        canvases = np.zeros((len(radians[which]), side, size[1]), np.float32)
        turn(fixed.values, radians[which], canvases)
        spectra = fft.fft(fft.rfft(canvases), size[0], axis=1)
        found = []
        # Convolving is correlating with the canvas turned by a further half circle.
        for factors, extra, way in (spectra.conj(), 0, 1), (spectra, np.pi, -1):
            factors *= spectrum
            surfaces = fft.irfft(fft.ifft(factors, axis=1, overwrite_x=True), size[1])
            heights, *places = _highest(surfaces, reversible)
            angles = radians[which].repeat(PEAKS_PER_ANGLE) + extra
            landings = (np.transpose(places) + way * (side - 1) / 2 + margin) % size - margin
            found.append([heights * _upright(angles), angles * fixed.radius, *landings.T])
        return np.hstack(found).T

    chunk = max(1, CHUNK_VALUES // math.prod(size))
    peaks = np.vstack(list(map_chunks(correlate, len(radians), chunk, "searching")))
    return list(map(Match, peaks[:, 1:], peaks[:, 0].tolist()))


def _polished(fixed: Level, moving: Level, pose: Array) -> Match:
    """The nearest optimum. Its evidence is Fisher's z of the correlation, times sqrt(overlap)."""
    *_, (pose, cost, overlap) = descend(fixed, moving, pose, ssd_cost, 0.1)
    correlation = min(max(1 - cost / 2, 0.0), 0.999)
    evidence = math.atanh(correlation) * math.sqrt(overlap) * _upright(pose[0] / fixed.radius)
    return Match(pose, float(evidence))


def _upright(radians: Array) -> Array:
    """A slight preference for small turns, which settles the ties of symmetric images."""
    return 1 + 0.03 * (1 - np.abs(np.sin(radians / 2)))


def _distinct(matches: list[Match], radius: float, count: int) -> list[Match]:
    """The `count` strongest matches, passing over those that repeat a stronger one."""

    def apart(first: Match, second: Match) -> bool:
        arc, down, across = (first.pose - second.pose).tolist()
        return math.hypot(math.remainder(arc, math.tau * radius), down, across) > SAME_PEAK

    kept: list[Match] = []
    for match in sorted(matches, key=lambda match: -abs(match.evidence)):
        if len(kept) < count and all(apart(match, other) for other in kept):
            kept.append(match)
    return kept


@kernel
def _high_pass(padded: Array) -> Array:
    """Each pixel minus the mean of its neighbours, which count only as valid opposite pairs.

    A lopsided mean would draw the outline of the image, and two outlines match at zero shift.
    """
    height, width = padded.shape[0] - 2 * REACH, padded.shape[1] - 2 * REACH
    result, counts = np.zeros((height, width), np.float32), np.empty(width, np.float32)
    for i in range(height):
        centre, total = padded[i + REACH, REACH:], result[i]
        for j in range(width):
            counts[j] = 0
        for down in range(REACH + 1):
            for across in range(-REACH if down else 0, REACH + 1):
                below = padded[i + REACH + down, REACH + across :]
                above = padded[i + REACH - down, REACH - across :]
                for j in range(width):
                    bump = (centre[j] - below[j]) + (centre[j] - above[j])
                    total[j] += bump if bump == bump else np.float32(0)
                    counts[j] += np.float32(bump == bump)
        for j in range(width):
            total[j] /= counts[j]
    return result


@kernel
def _highest(surfaces: Array, reversible: bool) -> Array:
    """(3, n): height, row and column of the highest peaks of each surface, which it erases."""
    _, height, width = surfaces.shape
    peaks = np.empty((3, len(surfaces) * PEAKS_PER_ANGLE))
    for n in range(peaks.shape[1]):
        surface, best, row, column = surfaces[n // PEAKS_PER_ANGLE], 0.0, 0, 0
        for i in range(height):
            for j in range(width):
                value = abs(surface[i, j]) if reversible else surface[i, j]
                if value > best:
                    best, row, column = value, i, j
        peaks[0, n], peaks[1, n], peaks[2, n] = surface[row, column], row, column
        for i in range(row - 3, row + 4):
            for j in range(column - 3, column + 4):
                surface[i % height, j % width] = 0
    return peaks
