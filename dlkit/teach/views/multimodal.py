"""What `learn_multimodal` learned."""

from dlkit.multimodal.model import MultimodalModel
from dlkit.multimodal.prediction.stages import VIEW, Stage
from dlkit.teach import Picture, Plot, Sheet, atoms, bars, show
from dlkit.teach.panels import Panel

MOST_MAPS = 3


def multimodal_model(model: MultimodalModel) -> Sheet:
    first = next(step for step in model.steps if isinstance(step, Stage))
    sources: list[Panel] = []
    targets: list[Panel] = []
    for each in first.features.dictionaries:
        side = VIEW * each.spacing
        sources.append(atoms(each.atoms[: VIEW**2], f"Source atoms, {side} px wide", columns=16))
        targets.append(atoms(each.atoms[VIEW**2 :], "Their target halves, 10 px", columns=16))
    worst = sorted(enumerate(model.confidence), key=lambda pair: pair[1].mean())[:MOST_MAPS]
    verdicts: list[Panel] = [
        Picture(trust, f"Confidence, pair {number}", colours="cividis", bar="")
        for number, trust in worst
    ]
    if model.held_out:
        errors = {name.replace(" ", "\n", 1): error for name, error in model.held_out.items()}
        top = 1.15 * max(errors.values()) or 1
        layer = bars(errors, form="%.3g")
        verdicts.append(Plot("Held-out error", layer, x="", y="RMSE", ylim=(0, top), width=2))
    return show(sources, targets, verdicts)
