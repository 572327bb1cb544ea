"""Reinforcement-learning algorithms as a few equations in YAML: checked, compiled, ablated and documented."""

from importlib import import_module
from typing import Any

# Imported on first use, so that `composer --help` does not wait for torch.
_HOMES = {
    "ComposerError": "errors",
    "InputError": "errors",
    "RunError": "errors",
    "Spec": "spec.spec",
    "load_spec": "spec.loading",
    "parse_spec": "spec.loading",
    "component": "components.declaring",
    "network": "components.declaring",
    "Environment": "envs.environment",
    "TensorEnv": "envs.tensor",
    "solve": "envs.finite",
    "catalog": "runtime.authoring",
    "check": "runtime.authoring",
    "new": "runtime.authoring",
    "show": "runtime.authoring",
    "Trainer": "runtime.trainer",
    "train": "runtime.training",
    "verify": "study.verify.suite",
    "resume": "runtime.training",
    "load_run": "runtime.run",
    "evaluate": "runtime.scoring",
    "export": "runtime.exporting",
    "ablate": "study.ablation",
    "docs": "site.building",
    "render": "site.paper",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'composer' has no attribute {name!r}")
    return getattr(import_module(f"composer.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
