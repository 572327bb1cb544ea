"""What a CUDA graph asks of a stage, shown without a GPU."""

from functools import partial

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import composer
from composer.compiler.backends import replayed
from composer.compiler.machine import Machine
from composer.compiler.program import Program
from composer.compiler.replaying import Replayed
from composer.compiler.tracing import operations, trace
from composer.compiler.transfer import Bridge
from composer.runtime.settings import using_precision
from tests.helpers import ALGORITHMS, classic_env, small


def trainer_of(name, seeds=(0, 1), **changes):
    return composer.Trainer(small(name, **changes), classic_env(name), seeds, 64, backend="eager", device="cpu")


class OnlyMeta(TorchDispatchMode):
    """Meta tensors hold no values, so a host read or a shape that depends on data fails by itself."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **(kwargs or {}))
        tensors = [x for x in tree_leaves((args, kwargs, result)) if isinstance(x, torch.Tensor)]
        # A Python number may pass as a scalar on the CPU, which a kernel takes by value, but nothing may be uploaded.
        strays = [x for x in tensors if not x.is_meta and (x.dim() or ("copy" in str(operation) and result.is_meta))]
        assert not strays, f"{operation} touches a tensor on the CPU"
        return result


@pytest.mark.parametrize("name", ALGORITHMS)
def test_stages_stay_on_the_device(name):
    with trainer_of(name) as trainer:
        machine = trainer.machine
        for stage in trainer.program.stages:
            buffers = [buffer.to("meta") for buffer in machine.arguments(stage)]
            with OnlyMeta():
                assert stage.function(trainer.program.graph, 2)(*buffers) == ()


def plain_capture(call, restore):
    """Warms up as a real capture does, and replays by calling."""
    call()
    restore()
    return call


@pytest.mark.parametrize("name", ALGORITHMS)
def test_the_replaying_runner_matches_eager_at_fixed_addresses(name):
    changes = {"capacity": 24, "warmup": 40} if "capacity" in composer.load_spec(name).equations else {}
    with trainer_of(name, [0], **changes) as eager, trainer_of(name, [0], **changes) as other:
        machine = other.machine
        addresses = {key: buffer.data_ptr() for key, buffer in machine.buffers.items()}
        calls = {}
        for stage in other.program.stages:
            buffers = machine.arguments(stage)
            call = partial(stage.function(other.program.graph, 1), *buffers)
            calls[stage.name] = replayed(stage, call, buffers, capture=plain_capture)
        machine.wire(calls)
        torch.testing.assert_close(other.run().machine.snapshot(), eager.run().machine.snapshot(), rtol=0, atol=0)
        assert {key: buffer.data_ptr() for key, buffer in machine.buffers.items()} == addresses


def test_a_trace_holds_no_number_that_should_move():
    """A trace made before any step must serve to the end, as a captured graph must."""
    with trainer_of("rainbow", capacity=24) as eager, trainer_of("rainbow", capacity=24) as other:
        arguments, graph = other.machine.arguments, other.program.graph
        stages = other.program.stages
        other.machine.wire({s.name: partial(trace(s.function(graph, 2), arguments(s)), *arguments(s)) for s in stages})
        torch.testing.assert_close(other.run().machine.snapshot(), eager.run().machine.snapshot())


def test_a_replay_that_differs_stops_the_run():
    state = torch.zeros(4)
    stage = Replayed("update", lambda: state.add_(1), [state], lambda call, restore: lambda: state.add_(2))
    with pytest.raises(composer.RunError, match="`update` does not compute"):
        stage()


def test_one_transfer_carries_all_of_a_step():
    arrays = {
        "action": np.zeros((2, 3), np.int64),
        "observation": np.arange(30, dtype=np.float32).reshape(2, 3, 5),
        "terminated": np.eye(2, 3, dtype=bool),
    }
    bridge = Bridge(arrays, torch.device("cpu"))
    bridge._pack(torch.device("cpu"))
    bridge.to_device()
    bridge.buffers["env/action"].fill_(7)
    assert not arrays["action"].any()
    bridge.to_host()
    for name, array in arrays.items():
        assert np.array_equal(bridge.buffers[f"env/{name}"].numpy(), array)
    assert len({buffer.untyped_storage().data_ptr() for buffer in bridge.buffers.values()}) == 2


@pytest.mark.parametrize("name", ["ppo", "crossq", "trpo"])
def test_bf16_rounds_only_the_networks_products(name):
    with trainer_of(name) as trainer:
        machine = trainer.machine
        program = Program(trainer.program.graph, trainer.program.env, 2, bf16=True)
        rounded = Machine(program, trainer.graphs, trainer.seeds, trainer.total_ticks)
        for each in (machine, rounded):
            each.begin_episodes()
            each.advance(6)
    stage = program.stages[-1]
    traced = trace(stage.function(program.graph, 2), rounded.arguments(stage))
    assert {node.meta["val"].dtype for node in operations(traced) if "mm" in str(node.target)} == {torch.bfloat16}
    assert all(buffer.dtype == machine.buffers[key].dtype for key, buffer in rounded.buffers.items())
    for key in (key for key in machine.buffers if key.startswith("parameters/")):
        assert (rounded.buffers[key] - machine.buffers[key]).abs().median() < 2e-3


def test_tf32_is_off_unless_asked_for_and_the_cpu_keeps_float32():
    def allowed():
        return torch.backends.cuda.matmul.allow_tf32, torch.backends.cudnn.allow_tf32

    before, said = allowed(), []
    for name, expected in (("float32", False), ("tf32", True)):
        with using_precision(name):
            assert allowed() == (expected, expected)
        assert allowed() == before
    trainer = composer.Trainer(small("dqn"), "CartPole-v1", [0], 9, device="cpu", precision="bf16", say=said.append)
    assert trainer.precision == "float32" and "for GPUs" in said[0]
    with pytest.raises(composer.InputError, match="no precision called `fp16`"):
        composer.Trainer(small("dqn"), "CartPole-v1", [0], 9, precision="fp16")
