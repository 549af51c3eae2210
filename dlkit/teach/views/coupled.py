"""Coupled dictionaries, and paper M's Figure 1."""

from dlkit.experiments.correspondence import DamagedFit
from dlkit.multimodal.coupled import CoupledDictionary
from dlkit.teach import Picture, Sheet, atoms, show


def coupled_dictionary(model: CoupledDictionary) -> Sheet:
    title = f"{model.atoms.shape[1]} atoms, each with its source half above its target half"
    return show(atoms(model.atoms, title, model.size, columns=25, width=3))


def correspondence(cases: dict[str, DamagedFit]) -> Sheet:
    rows = []
    for name, case in cases.items():
        title = f"Atoms (source above target); {case.wasted.sum()} serve only the damage"
        learned = atoms(
            case.model.atoms, title, case.model.size, marked=case.wasted, columns=16, width=2
        )
        rows.append(
            [Picture(case.source, "Source"), Picture(case.target, f"Target, {name}"), learned]
        )
    return show(*rows)
