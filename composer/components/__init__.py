"""The built-in components. Importing this package registers them."""

from composer.components import (
    arithmetic,
    exploration,
    models,
    networks,
    optimizers,
    policies,
    recurrent,
    reductions,
    replay,
    returns,
    sources,
    steps,
    temporal,
    trackers,
    trust_region,
)

__all__ = [
    "arithmetic",
    "exploration",
    "models",
    "networks",
    "optimizers",
    "policies",
    "recurrent",
    "reductions",
    "replay",
    "returns",
    "sources",
    "steps",
    "temporal",
    "trackers",
    "trust_region",
]
