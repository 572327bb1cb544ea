"""The annotations for writing your own components. See docs/extending.md."""

from composer.components.distributions import Policy
from composer.components.noise import Noise
from composer.components.ports import (
    Action,
    Activation,
    Along,
    Choice,
    Count,
    Features,
    Flag,
    Last,
    Number,
    PerAction,
    PerBatch,
    PerDimension,
    Progress,
    Real,
    Valid,
)
from composer.components.returns import Returns
from composer.components.state import Memory
from composer.graph.problem import Problem

__all__ = [
    "Action",
    "Activation",
    "Along",
    "Choice",
    "Count",
    "Features",
    "Flag",
    "Last",
    "Memory",
    "Noise",
    "Number",
    "PerAction",
    "PerBatch",
    "PerDimension",
    "Policy",
    "Problem",
    "Progress",
    "Real",
    "Returns",
    "Valid",
]
