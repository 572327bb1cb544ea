"""Gymnasium's classic control tasks as tensor environments."""

import math

import torch
from torch import Tensor

from composer.components.noise import Noise
from composer.envs.tensor import State
from composer.graph.problem import Actions, Observations, Problem


def _between(low: float, high: float, n: int, noise: Noise) -> Tensor:
    return low + (high - low) * noise.uniform((n,))


def _wrap(angle: Tensor) -> Tensor:
    return angle - 2 * math.pi * torch.round(angle / (2 * math.pi))


class CartPole:
    """Barto, Sutton and Anderson 1983, without friction, by Euler steps of 0.02 s."""

    VARIABLES = ("x", "speed", "angle", "spin")

    def __init__(self, time_limit: int | None = 500) -> None:
        self.problem = Problem(Observations("vector", (4,)), Actions(factors=(2,)), time_limit)

    def reset(self, n: int, noise: Noise) -> State:
        return {name: _between(-0.05, 0.05, n, noise) for name in self.VARIABLES}

    def step(self, state: State, action: Tensor, noise: Noise) -> tuple[State, Tensor, Tensor]:
        x, speed, angle, spin = (state[name] for name in self.VARIABLES)
        mass, pole_mass, half_length, dt = 1.1, 0.1, 0.5, 0.02
        lever = pole_mass * half_length / mass
        sin, cos = angle.sin(), angle.cos()
        push = (action.to(x.dtype) - 0.5) * (20 / mass) + lever * spin * spin * sin
        turn = (9.8 * sin - cos * push) / (4 / 3 * half_length - lever * cos * cos)
        x, angle = x + dt * speed, angle + dt * spin
        after = {"x": x, "speed": speed + dt * (push - lever * turn * cos), "angle": angle, "spin": spin + dt * turn}
        return after, torch.ones_like(x), (x.abs() > 2.4) | (angle.abs() > math.radians(12))

    def observe(self, state: State) -> Tensor:
        return torch.stack([state[name] for name in self.VARIABLES], -1)


class Pendulum:
    """A uniform rod of unit mass and length under gravity 10. The angle is 0 when it points up."""

    def __init__(self, time_limit: int | None = 200) -> None:
        self.problem = Problem(Observations("vector", (3,)), Actions(low=(-2.0,), high=(2.0,)), time_limit)

    def reset(self, n: int, noise: Noise) -> State:
        return {"angle": _between(-math.pi, math.pi, n, noise), "spin": _between(-1, 1, n, noise)}

    def step(self, state: State, action: Tensor, noise: Noise) -> tuple[State, Tensor, Tensor]:
        angle, spin, dt = state["angle"], state["spin"], 0.05
        torque = 2 * action[..., 0].clamp(-1, 1)
        reward = -(angle * angle + 0.1 * spin * spin + 0.001 * torque * torque)
        spin = (spin + dt * (15 * angle.sin() + 3 * torque)).clamp(-8, 8)
        # Keeping the angle wrapped keeps float32 precise however often the rod goes round.
        return {"angle": _wrap(angle + dt * spin), "spin": spin}, reward, torch.zeros_like(spin, dtype=torch.bool)

    def observe(self, state: State) -> Tensor:
        return torch.stack([state["angle"].cos(), state["angle"].sin(), state["spin"]], -1)


class Acrobot:
    """Sutton and Barto 1998, section 11.3: two unit links with a motor at the elbow, by Runge-Kutta steps of 0.2 s."""

    VARIABLES = ("shoulder", "elbow", "shoulder_spin", "elbow_spin")

    def __init__(self, time_limit: int | None = 500) -> None:
        self.problem = Problem(Observations("vector", (6,)), Actions(factors=(3,)), time_limit)

    def reset(self, n: int, noise: Noise) -> State:
        return {name: _between(-0.1, 0.1, n, noise) for name in self.VARIABLES}

    @staticmethod
    def _rates(point: list[Tensor], torque: Tensor) -> list[Tensor]:
        """Solves [[upper, shared], [shared, 1.25]] @ accelerations = forces."""
        shoulder, elbow, shoulder_spin, elbow_spin = point
        cos, half_sin = elbow.cos(), 0.5 * elbow.sin()
        upper, shared = 3.5 + cos, 1.25 + 0.5 * cos
        weight = 4.9 * (shoulder + elbow).sin()
        on_shoulder = half_sin * elbow_spin * (elbow_spin + 2 * shoulder_spin) - 14.7 * shoulder.sin() - weight
        on_elbow = torque - half_sin * shoulder_spin * shoulder_spin - weight
        determinant = 1.25 * upper - shared * shared
        return [
            shoulder_spin,
            elbow_spin,
            (1.25 * on_shoulder - shared * on_elbow) / determinant,
            (upper * on_elbow - shared * on_shoulder) / determinant,
        ]

    def step(self, state: State, action: Tensor, noise: Noise) -> tuple[State, Tensor, Tensor]:
        start, dt = [state[name] for name in self.VARIABLES], 0.2
        torque = action.to(start[0].dtype) - 1
        slopes = [self._rates(start, torque)]
        for reach in (dt / 2, dt / 2, dt):
            slopes.append(self._rates([x + reach * rate for x, rate in zip(start, slopes[-1], strict=True)], torque))
        end = [x + dt / 6 * (a + 2 * (b + c) + d) for x, a, b, c, d in zip(start, *slopes, strict=True)]
        after = {
            "shoulder": _wrap(end[0]),
            "elbow": _wrap(end[1]),
            "shoulder_spin": end[2].clamp(-4 * math.pi, 4 * math.pi),
            "elbow_spin": end[3].clamp(-9 * math.pi, 9 * math.pi),
        }
        terminated = end[0].cos() + (end[0] + end[1]).cos() < -1
        return after, terminated.float() - 1, terminated

    def observe(self, state: State) -> Tensor:
        shoulder, elbow, *spins = (state[name] for name in self.VARIABLES)
        return torch.stack([shoulder.cos(), shoulder.sin(), elbow.cos(), elbow.sin(), *spins], -1)


class _Valley:
    """Moore 1990: a car too weak to climb straight out of a valley."""

    def reset(self, n: int, noise: Noise) -> State:
        x = _between(-0.6, -0.4, n, noise)
        return {"x": x, "speed": torch.zeros_like(x)}

    def observe(self, state: State) -> Tensor:
        return torch.stack([state["x"], state["speed"]], -1)

    @staticmethod
    def _drive(state: State, push: Tensor, goal: float) -> tuple[State, Tensor]:
        speed = (state["speed"] + (push - 0.0025 * (3 * state["x"]).cos())).clamp(-0.07, 0.07)
        x = (state["x"] + speed).clamp(-1.2, 0.6)
        speed = torch.where(x <= -1.2, speed.clamp(min=0), speed)
        return {"x": x, "speed": speed}, (x >= goal) & (speed >= 0)


class MountainCar(_Valley):
    def __init__(self, time_limit: int | None = 200) -> None:
        self.problem = Problem(Observations("vector", (2,)), Actions(factors=(3,)), time_limit)

    def step(self, state: State, action: Tensor, noise: Noise) -> tuple[State, Tensor, Tensor]:
        after, terminated = self._drive(state, 0.001 * (action.to(state["x"].dtype) - 1), 0.5)
        return after, torch.full_like(after["x"], -1.0), terminated


class MountainCarContinuous(_Valley):
    def __init__(self, time_limit: int | None = 999) -> None:
        self.problem = Problem(Observations("vector", (2,)), Actions(low=(-1.0,), high=(1.0,)), time_limit)

    def step(self, state: State, action: Tensor, noise: Noise) -> tuple[State, Tensor, Tensor]:
        # The cost is of the clipped action, which is all that the real environment is ever sent.
        throttle = action[..., 0].clamp(-1, 1)
        after, terminated = self._drive(state, 0.0015 * throttle, 0.45)
        return after, 100 * terminated.float() - 0.1 * throttle * throttle, terminated
