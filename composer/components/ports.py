"""The annotations that give a component's arguments their types.

A tensor arrives with its row axis first and its named axes aligned with those of the other arguments, so they
broadcast. An axis that the port names comes last.
"""

from collections.abc import Callable
from typing import Annotated

from torch import Tensor

from composer.graph.nodes import Node
from composer.graph.signature import Port

Real = Annotated[Tensor, Port("real")]
Number = Annotated[Tensor | float, Port("real")]  # for an argument with a default
Flag = Annotated[Tensor, Port("flag")]
Probability = Annotated[Tensor, Port("real", low=0, high=1)]
NonNegative = Annotated[Tensor, Port("real", low=0)]
Along = Annotated[Tensor, Port("real", core="over")]  # the one named axis, or the one that `over=` picks
PerAction = Annotated[Tensor, Port("real", core="action")]
PerDimension = Annotated[Tensor, Port("real", core="action_dim")]
Features = Annotated[Tensor, Port("real", core="feature")]
Choice = Annotated[Tensor, Port("choice")]
Action = Annotated[Tensor, Port("action")]  # an index, or a vector in the policy's own scale
PerBatch = Annotated[Tensor, Port("real", scalar=True)]

# Settled before training.
Count = Annotated[int, Port("int", "static", low=1)]
Whole = Annotated[int, Port("int", "static", low=0)]
Share = Annotated[float, Port("float", "static", low=0, high=1)]
Activation = Annotated[Callable[[Tensor], Tensor], Port("function", "static")]

# Handed over as nodes, for a step to evaluate when it runs.
Loss = Annotated[Node, Port("loss", "node")]
Models = Annotated[Node, Port("models", "node")]
Setting = Annotated[Node, Port("expression", "node", scalar=True, low=0)]
OptionalSetting = Annotated[Node | None, Port("expression", "node", scalar=True, low=0)]
UnitSetting = Annotated[Node | float, Port("expression", "node", scalar=True, low=0, high=1)]

# Supplied by the engine, and never written in a spec.
Last = Annotated[Tensor, Port("time", "supplied")]  # with it, every tensor is laid out (time, environment, ...)
Valid = Annotated[Tensor, Port("rows", "supplied")]  # false on padding
Progress = Annotated[Tensor, Port("progress", "supplied")]  # the share of the run that is done
Elapsed = Annotated[Tensor, Port("elapsed", "supplied")]  # environment steps so far
This = Annotated[Node, Port("this", "supplied")]
