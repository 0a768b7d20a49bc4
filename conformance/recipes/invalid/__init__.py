"""Invalid cases: a valid case's table with one fault, or with a request that must be refused."""

from collections.abc import Callable

from conformance.recipes import case_files
from conformance.recipes.invalid.specimen import Specimen
from conformance.runner.cases import CASES, load_case

Fault = Callable[[Specimen], None]

_FAULTS: list[tuple[Fault, str, list[str]]] = []


def fault(rules: str, *valid_cases: str) -> Callable[[Fault], Fault]:
    """Registers a function that damages each valid case and states the outcome. Its docstring describes the case."""

    def register(damage: Fault) -> Fault:
        _FAULTS.extend((damage, valid_case, rules.split()) for valid_case in valid_cases)
        return damage

    return register


def make_invalid_cases() -> None:
    """Writes every case."""
    case_files.import_recipes(f"{__name__}.faults")
    for damage, valid_case, rules in _FAULTS:
        specimen = Specimen(load_case(CASES / "valid" / valid_case))
        damage(specimen)
        described = {
            "about": case_files.about(damage),
            "rules": rules,
            "table_version": specimen.case.table_version,
            "features": specimen.case.features,
            "origin": {"recipe": case_files.source(damage), "made_from": specimen.case.name},
        }
        name = "-".join([*valid_case.split("-")[:2], case_files.topic(damage)])
        case_files.write_case(CASES / "invalid" / name, described, specimen.files, specimen.checks)
