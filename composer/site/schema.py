"""JSON Schemas for spec files, so that an editor completes and checks them."""

from collections import defaultdict
from typing import Any

from composer.errors import Place
from composer.graph.biases import RULES
from composer.spec.library import ROOT, builtin_names
from composer.spec.models import KINDS, AlgorithmFile, Kind, PartFile
from composer.spec.parts import load_part

_DRAFT = "https://json-schema.org/draft/2020-12/schema"
_FILE = {"type": "string", "pattern": r"[./\\]", "description": "A path relative to this file."}


def _name_or_path(*folders: str) -> dict[str, Any]:
    return {"anyOf": [{"enum": [name for folder in folders for name in builtin_names(folder)]}, _FILE]}


def _one_or_many(item: dict[str, Any]) -> list[dict[str, Any]]:
    return [item, {"type": "array", "items": item}]


def _part(kind: Kind, patch: dict[str, Any]) -> dict[str, Any]:
    """The pydantic model allows any name. This also offers the names that the built-in parts define."""
    homes = defaultdict(list)
    for part in builtin_names(f"{kind}s"):
        path = ROOT / f"{kind}s" / f"{part}.yaml"
        for name in load_part(kind, path, Place(str(path))).own:
            homes[name].append(part)
    equation, use = patch["additionalProperties"], _name_or_path(f"{kind}s")
    names = {name: {**equation, "description": f"Defined by {', '.join(homes[name])}."} for name in sorted(homes)}
    return {"anyOf": [use, {**patch, "properties": {"use": use, **names}}, {"type": "null"}]}


def spec_schema() -> dict[str, Any]:
    """For algorithms and overlays."""
    schema = AlgorithmFile.model_json_schema()
    definitions, fields = schema["$defs"], schema["properties"]
    patch = definitions.pop("PartPatch")
    for kind in KINDS:
        definitions[kind] = _part(kind, patch)
        for properties in (fields, definitions["Patch"]["properties"]):
            properties[kind] = {"$ref": f"#/$defs/{kind}", "description": properties[kind]["description"]}
    fields["extends"]["anyOf"] = _one_or_many(_name_or_path("algorithms", "overlays"))
    fields["acknowledge"]["anyOf"] = _one_or_many({"enum": list(RULES)})
    return {"$schema": _DRAFT, **schema}


def part_schema() -> dict[str, Any]:
    return {"$schema": _DRAFT, **PartFile.model_json_schema()}
