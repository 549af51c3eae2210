"""The global search: every angle and shift at a coarse scale, then a contest among the best.

A match is a row of four numbers: a pose, and the evidence for it. Negative evidence is support for
the pose with the contrast of one image reversed.
"""

import math

import numpy as np
import scipy

from dlkit.core.arrays import Array
from dlkit.core.threads import map_chunks
from dlkit.multimodal.registration.costs import moments, ssd_cost
from dlkit.multimodal.registration.features import edges, grain, unshaded
from dlkit.multimodal.registration.pyramid import Level, zero_filled
from dlkit.multimodal.registration.refine import descend
from dlkit.multimodal.registration.sampling import interpolate

CHANCE = 5.0  # standard errors: about the most that unrelated images reach somewhere
FITTED = 6  # degrees of freedom that are no evidence: three for Fisher's z, three for the pose
EDGE_WEIGHT = 0.75  # edges are sparse and all of one sign, so chance lines them up more easily
DECISIVE = 0.6  # a score so high that the edges need not be searched
PEAKS_PER_ANGLE = 2
SAME_PEAK = 3.0  # poses closer than this many pixels of their level are one answer
CHUNK_VALUES = 2**17


def search(
    fixed: Level, moving: Level, metric: str, factor: int, count: int
) -> tuple[Array, float]:
    """The best pose on these levels, and its score: 1 - (its best rival's evidence / its own).

    The exhaustive part runs on images shrunk by a further `factor`, and yields `count` finalists.
    Chance is always among the rivals, because unrelated images match somewhere too.
    """
    matches = _finalists(fixed, moving, factor, count, reversible=metric == "mi")
    # Across modalities, contrast may be reversed, or only the edges shared.
    if metric == "mi" and _winner(matches, fixed.radius)[1] < DECISIVE:
        outlines = _finalists(edges(fixed), edges(moving), factor, count, reversible=False)
        matches = np.vstack([matches, outlines * (1, 1, 1, EDGE_WEIGHT)])
    return _winner(matches, fixed.radius)


def _winner(matches: Array, radius: float) -> tuple[Array, float]:
    best, *rivals = _distinct(matches, radius, len(matches))
    rival = max([CHANCE, *(match[3] for match in rivals)])
    return best[:3], float(1 - rival / max(best[3], rival))


def _finalists(fixed: Level, moving: Level, factor: int, count: int, reversible: bool) -> Array:
    small = unshaded(fixed.shrunk(factor))
    peaks = _peaks(small, unshaded(moving.shrunk(factor)), reversible)
    fixed, moving = unshaded(fixed), unshaded(moving)
    reverse = moving.holding(-moving.values)
    freedom = fixed.area / math.sqrt(grain(fixed) * grain(moving))
    matches = []
    for peak in _distinct(peaks, small.radius, count):
        pose = peak[:3] * (fixed.radius / small.radius, factor, factor)
        pose[1:] += (factor - 1) / 2
        matches.append(_polished(fixed, moving if peak[3] > 0 else reverse, pose, freedom))
    return np.array(matches)


def _peaks(fixed: Level, moving: Level, reversible: bool) -> Array:
    """The highest peaks of the correlation over all shifts, by FFT, at each of many angles."""
    fft, side = scipy.fft, math.ceil(math.hypot(*fixed.values.shape))
    size = [fft.next_fast_len(max(side, n + side * 3 // 5), True) for n in moving.values.shape]
    spectrum = fft.rfft2(zero_filled(moving.values), size)
    margin = (np.array(size) - moving.values.shape) / 2  # the FFT wraps shifts around
    radians = np.linspace(0, np.pi, math.ceil(2 * fixed.radius), endpoint=False)
    square = np.indices((side, side)).reshape(2, -1) - (side - 1) / 2

    def correlate(which: slice) -> Array:
        turned = [interpolate(fixed.values, square, -t, fixed.middle)[0] for t in radians[which]]
        canvases = zero_filled(np.reshape(turned, (-1, side, side)))
        spectra = fft.fft(fft.rfft(canvases, size[1]), size[0], axis=1)
        found = []
        # Convolving is correlating with the canvas turned by a further half circle.
        for factors, extra, way in (spectra.conj(), 0, 1), (spectra, np.pi, -1):
            factors *= spectrum
            surfaces = fft.irfft(fft.ifft(factors, axis=1, overwrite_x=True), size[1])
            heights, *places = _highest(surfaces, reversible)
            angles = radians[which].repeat(PEAKS_PER_ANGLE) + extra
            landings = (np.transpose(places) + way * (side - 1) / 2 + margin) % size - margin
            found.append([angles * fixed.radius, *landings.T, heights])
        return np.hstack(found).T

    chunk = max(1, CHUNK_VALUES // math.prod(size))
    return np.vstack(list(map_chunks(correlate, len(radians), chunk, "searching")))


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


def _polished(fixed: Level, moving: Level, pose: Array, freedom: float) -> list[float]:
    """The nearest optimum. Its evidence is Fisher's z, for `freedom` independent measurements."""
    *_, (pose, cost) = descend(fixed, moving, pose, ssd_cost, 0.1)
    correlation = min(max(1 - cost / 2, 0.0), 0.999)
    # The overlap is measured by the detail in it: lying on a blank part is no evidence.
    _, *energies = moments(fixed, moving, pose).diagonal()
    share = min(
        energy / (level.power * fixed.sample_count or 1.0)
        for energy, level in zip(energies, (fixed, moving), strict=True)
    )
    return [*pose, math.atanh(correlation) * math.sqrt(max(share * freedom - FITTED, 0))]


def _distinct(matches: Array, radius: float, count: int) -> list[Array]:
    """The `count` strongest matches, passing over those that repeat a stronger one."""
    # Favouring small turns settles the near ties of symmetric images. It adds no score.
    strengths = np.abs(matches[:, 3]) * (1 - 0.2 * np.abs(np.sin(matches[:, 0] / radius / 2)))

    def apart(first: Array, second: Array) -> bool:
        arc, down, across, _ = (first - second).tolist()
        return math.hypot(math.remainder(arc, math.tau * radius), down, across) > SAME_PEAK

    kept: list[Array] = []
    for match in matches[np.argsort(-strengths, kind="stable")]:
        if all(apart(match, other) for other in kept):
            kept.append(match)
        if len(kept) == count:
            break
    return kept
