"""The global search: every angle and shift at a coarse scale, then a contest among the best."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import fft

from dlkit.core.arrays import Array
from dlkit.core.threads import map_chunks
from dlkit.multimodal.features import detail, edges, grain
from dlkit.multimodal.metrics import ssd_cost
from dlkit.multimodal.pyramid import Level, pair_up, turn
from dlkit.multimodal.refine import descend

CHANCE = 5.0  # standard errors: about the most that unrelated images reach somewhere
FITTED = 6  # degrees of freedom that are no evidence: three for Fisher's z, three for the pose
EDGE_WEIGHT = 0.75  # edges are sparse and all of one sign, so chance lines them up more easily
PEAKS_PER_ANGLE = 2
SAME_PEAK = 3.0  # poses closer than this many pixels of their level are one answer
CHUNK_VALUES = 2**17


@dataclass(frozen=True, eq=False)
class Match:
    """A pose, as `refine.pose_of` defines it, and how strongly the images support it.

    Negative evidence is support for the pose with the contrast of one image reversed.
    """

    pose: Array
    evidence: float


def search(
    fixed: Level, moving: Level, metric: str, factor: int, count: int
) -> tuple[Array, float]:
    """The best pose on these levels, and its score: 1 - (its best rival's evidence / its own).

    The exhaustive part runs on images shrunk by a further `factor`, and yields `count` finalists.
    Chance is always among the rivals, because unrelated images match somewhere too.
    """
    matches = _finalists(fixed, moving, factor, count, reversible=metric == "mi")
    if metric == "mi":  # across modalities, contrast may be reversed, or only the edges shared
        outlines = _finalists(edges(fixed), edges(moving), factor, count, reversible=False)
        matches += [Match(match.pose, EDGE_WEIGHT * match.evidence) for match in outlines]
    best, *rivals = _distinct(matches, fixed.radius, len(matches))
    rival = max([CHANCE, *(match.evidence for match in rivals)])
    return best.pose, 1 - rival / max(best.evidence, rival)


def _finalists(
    fixed: Level, moving: Level, factor: int, count: int, reversible: bool
) -> list[Match]:
    small = detail(fixed.shrunk(factor))
    peaks = _peaks(small, detail(moving.shrunk(factor)), reversible)
    fixed, moving = detail(fixed), detail(moving)
    reverse = moving.holding(-moving.values)
    freedom = fixed.area / math.sqrt(grain(fixed) * grain(moving))
    matches = []
    for peak in _distinct(peaks, small.radius, count):
        pose = peak.pose * (fixed.radius / small.radius, factor, factor)
        pose[1:] += (factor - 1) / 2
        matches.append(_polished(fixed, moving if peak.evidence > 0 else reverse, pose, freedom))
    return matches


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
            found.append([heights, angles * fixed.radius, *landings.T])
        return np.hstack(found).T

    chunk = max(1, CHUNK_VALUES // math.prod(size))
    peaks = np.vstack(list(map_chunks(correlate, len(radians), chunk, "searching")))
    return list(map(Match, peaks[:, 1:], peaks[:, 0].tolist()))


def _polished(fixed: Level, moving: Level, pose: Array, freedom: float) -> Match:
    """The nearest optimum. Its evidence is Fisher's z, for `freedom` independent measurements."""
    *_, (pose, cost) = descend(fixed, moving, pose, ssd_cost, 0.1)
    correlation = min(max(1 - cost / 2, 0.0), 0.999)
    pairs = np.empty((5, fixed.samples.shape[1]))
    count = pair_up(fixed.samples, moving.values, pose, fixed.radius, pairs)
    # The overlap is measured by the detail in it: lying on a blank part is no evidence.
    share = min(
        seen @ seen / (level.power * pairs.shape[1] or 1.0)
        for seen, level in zip(pairs[:2, :count], (fixed, moving), strict=True)
    )
    return Match(pose, math.atanh(correlation) * math.sqrt(max(share * freedom - FITTED, 0)))


def _distinct(matches: list[Match], radius: float, count: int) -> list[Match]:
    """The `count` strongest matches, passing over those that repeat a stronger one."""

    def weakness(match: Match) -> float:
        # Favouring small turns settles the near ties of symmetric images. It adds no score.
        return -abs(match.evidence) * (1 - 0.2 * abs(math.sin(match.pose[0] / radius / 2)))

    def apart(first: Match, second: Match) -> bool:
        arc, down, across = (first.pose - second.pose).tolist()
        return math.hypot(math.remainder(arc, math.tau * radius), down, across) > SAME_PEAK

    kept: list[Match] = []
    for match in sorted(matches, key=weakness):
        if all(apart(match, other) for other in kept):
            kept.append(match)
        if len(kept) == count:
            break
    return kept


def _highest(surfaces: Array, reversible: bool) -> Array:
    """(3, n): height, row and column of the highest few peaks of each surface in turn."""
    count, height, width = surfaces.shape
    left = np.abs(surfaces) if reversible else surfaces
    each, around = np.arange(count)[:, None, None], np.arange(-3, 4)
    peaks = []
    for _ in range(PEAKS_PER_ANGLE):
        rows, columns = np.divmod(left.reshape(count, -1).argmax(axis=1)[:, None, None], width)
        peaks.append([surfaces[each, rows, columns], rows, columns])
        left[each, (rows + around[:, None]) % height, (columns + around) % width] = 0
    return np.stack(peaks, axis=-1).reshape(3, -1)
