"""Loads descriptions and device models, and resolves `extends`."""

import functools
from pathlib import Path
from typing import Any

import yaml

from .cuda_keys import CUDA
from .schema import DEVICE, MACHINE, DescriptionError, Each, check, unknown_word

__all__ = ["Description", "DescriptionError", "load_scenario", "merge", "model", "resolve", "scenario_names"]

Description = dict[str, Any]

SCENARIOS = Path(__file__).parent.parent / "scenarios"


def read_yaml(path: Path) -> Any:
    try:
        with path.open("rb") as stream:
            return yaml.load(stream, yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader)
    except (OSError, yaml.YAMLError) as error:
        raise DescriptionError(str(error)) from error


def merge(base: Description, changes: Description) -> Description:
    """Mappings merge key by key; anything else replaces."""
    merged = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = merge(base[key], value) if nested else value
    return merged


def scenario_names() -> list[str]:
    return sorted(path.stem for path in SCENARIOS.glob("*.yaml"))


def load_scenario(name: str, chain: tuple[Path, ...] = ()) -> Description:
    """`name` is a built-in scenario or the path of a YAML file. The result is the caller's to change."""
    if name.endswith((".yaml", ".yml")):
        path = (chain[-1].parent / name if chain else Path(name)).resolve()
    elif name in scenario_names():
        path = SCENARIOS / f"{name}.yaml"
    else:
        raise unknown_word("scenarios", "scenario", name, scenario_names())
    if path in chain:
        raise DescriptionError(f"{path} extends itself")
    return resolve(read_yaml(path), (*chain, path))


def resolve(description: Description, chain: tuple[Path, ...] = ()) -> Description:
    """Checks a description and folds in the one that it extends."""
    where = chain[-1].name if chain else "description"
    check(description, MACHINE | {"cuda": CUDA}, where)
    own = dict(description)
    if "devices" in own:
        if "roots" in own:
            raise DescriptionError(f"{where}: `devices` is short for one root, so it cannot go with `roots`")
        own["roots"] = [{"devices": own.pop("devices")}]
    return merge(load_scenario(own.pop("extends"), chain), own) if "extends" in own else own


@functools.cache
def models() -> dict[str, Description]:
    table: dict[str, Description] = read_yaml(Path(__file__).with_name("models.yaml"))
    check(table, Each(str, DEVICE), "models.yaml")
    return table


def model(name: str) -> Description:
    """A model's settings, with those of the model that it is based on."""
    if name not in models():
        raise unknown_word("model", "device model", name, models())
    settings = models()[name]
    return merge(model(settings["model"]), settings) if "model" in settings else settings


def parse_size(text: str) -> int:
    if text[-1].isdigit():
        return int(text)
    return int(text[:-1]) << 10 * (1 + "KMGT".index(text[-1]))
