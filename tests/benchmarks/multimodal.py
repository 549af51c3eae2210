"""Accuracy of paper M's methods, on images that they did not learn from.

    python tests/benchmarks/multimodal.py [noise] [bands] [prediction] [registration]

Accuracy is the mean over three seeds. The T1/T2 and electron microscopy pairs are used only if
they are present in the folder OUTSIDE, since they are not bundled.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import skimage
from sklearn.metrics import roc_auc_score

import dlkit as dl
from dlkit.experiments.noise import NoisyPatches
from dlkit.experiments.perturbations import perturbations, registration_errors
from dlkit.multimodal.baselines import BASELINES
from dlkit.multimodal.coupled import ssr
from dlkit.multimodal.damage import DAMAGES, damage_band
from dlkit.multimodal.model import learn_predictor

OUTSIDE = Path(__file__).resolve().parents[3] / "shared" / "data" / "outside"
SEEDS = (0, 1, 2)


# A split is (training sources, training targets, unseen sources, unseen targets).
def halves(sources, targets, swap=False):
    split = [
        [np.hsplit(image, 2)[side] for image in images]
        for side in (0, 1)
        for images in (sources, targets)
    ]
    return split[2:] + split[:2] if swap else split


def texture(name):
    source, target = dl.datasets.texture_pair(name)
    return halves([source], [target])


def microscopy(frames, swap=False):
    return halves(*(stack[frames] for stack in dl.datasets.microscopy()), swap)


def leave_out(sources, targets, unseen):
    return [list(images[chosen]) for chosen in (~unseen, unseen) for images in (sources, targets)]


def t1_t2(patient):
    with np.load(OUTSIDE / "ms_t1_t2.npz") as scans:
        return leave_out(scans["a"] / 255, scans["b"] / 255, np.arange(12) // 4 == patient)


def electron(section, window=np.s_[:952], factor=4):
    def read(kind):
        files = (OUTSIDE / "deepclem" / f"s{number}_{kind}.png" for number in range(6, 10))
        images = (skimage.io.imread(file)[window] / 255 for file in files)
        return np.array([skimage.transform.downscale_local_mean(x, factor) for x in images])

    return leave_out(read("em"), read("fm"), np.arange(4) == section)


def rmse(model, split):
    return np.sqrt(np.mean([(model.predict(x) - y) ** 2 for x, y in zip(*split[2:], strict=True)]))


def noise_scores(level, target_only, seed):
    """The Gaussian EM on gravel. Gains are percentages of the standard method's SSR, by (M9)."""
    sources, targets, (source,), (target,) = texture("gravel")
    patches = NoisyPatches.of(sources, targets, level, target_only=target_only, seed=seed)
    fit = dl.learn_gaussian_em(patches.X, seed=seed)
    atoms = fit.start, fit.atoms, patches.standard(~patches.noisy)
    standard, robust, clean = (ssr(patches.predict(D, source), target) for D in atoms)
    return {
        "precision": patches.noisy[~fit.kept].mean(),
        "recall": 1 - fit.kept[patches.noisy].mean(),
        "gain": 100 * (1 - robust / standard),
        "gain if told": 100 * (1 - clean / standard),
    }


def band_scores(split, kind, seed):
    """`learn_multimodal` with a third of each target spoiled, and the same if told which third."""
    sources, random = split[0], np.random.default_rng(seed)
    targets, bands = zip(*(damage_band(y, kind, seed=random) for y in split[1]), strict=True)
    model = dl.learn_multimodal(sources, targets, seed=seed)
    told = learn_predictor(sources, targets, confidence=[1.0 - band for band in bands], seed=seed)
    seen = np.array(sources) > 0  # nothing can be known of damage to an empty background
    auc = roc_auc_score(np.array(bands)[seen], -np.array(model.confidence)[seen])
    return {"AUC": auc, "RMSE": rmse(model, split), "if told": rmse(told, split)}


def prediction_scores(split, seed):
    """RMSE on clean pairs. The baselines get as many patches as the default does."""
    scores = {
        name: rmse(learn_predictor(*split[:2], name, seed=seed), split)
        for name in [*BASELINES, "dictionary"]
    }
    default = rmse(dl.learn_multimodal(*split[:2], seed=seed), split)
    return scores | {
        "default": default,
        "/ best baseline": default / min(map(scores.get, BASELINES)),
    }


def registration_scores(split, seed, every=1, pixels=1):
    """SSD registration of the default prediction, over the 245 perturbations."""
    model = dl.learn_multimodal(*split[:2], seed=seed)
    middle = len(split[2]) // 2
    guess, target = model.predict(split[2][middle]), split[3][middle]
    with warnings.catch_warnings(action="ignore", category=dl.RegistrationWarning):
        errors = registration_errors(target, guess, "ssd", perturbations(guess.shape)[::every])
    return {"success": np.mean(errors < pixels), "median px": np.median(errors)}


def report(name, measure, *arguments, **options):
    runs = [measure(*arguments, seed, **options) for seed in SEEDS]
    means = (f"{key} {np.mean([run[key] for run in runs]):.4g}" for key in runs[0])
    print(f"{name}:", ", ".join(means), flush=True)


def real_splits():
    yield "one microscopy frame", microscopy([2])
    yield "three microscopy frames", microscopy([1, 3, 5], swap=True)
    for patient in range(3) if OUTSIDE.exists() else ():
        yield f"T1/T2, patient {patient}", t1_t2(patient)


def noise():
    for target_only in False, True:
        for level in 0.1, 0.3, 0.5, 0.8:
            report(f"level {level}, {target_only=}", noise_scores, level, target_only)


def bands():
    for name in "gravel", "grass", "brick":
        for kind in DAMAGES:
            report(f"{name}, {kind}", band_scores, texture(name), kind)


def prediction():
    for name, split in [("gravel", texture("gravel")), *real_splits()]:
        report(name, prediction_scores, split)
    if OUTSIDE.exists():
        report("electron microscopy", prediction_scores, electron(0))


def registration():
    for name, split in [("gravel", texture("gravel")), *real_splits()]:
        report(f"{name}, under 1 px", registration_scores, split)
    for section in range(4) if OUTSIDE.exists() else ():
        report(
            f"section {section + 6}, under 3 px", registration_scores, electron(section), pixels=3
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (noise, bands, prediction, registration)}
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()
