"""A spec that cannot work is refused with its file, line, cause and fix."""

import pytest

import composer

LEARNER = "extends: {}\nlearner:\n  {}\n"

# (the spec, the line at fault, its rule, words of the cause or the fix)
CASES = [
    (LEARNER.format("dqn", "v_next: max(Q_tagr(s_next))"), 3, "unknown-name", "did you mean `Q_targ`"),
    (LEARNER.format("dqn", "loss: eror ** 2"), 3, "unknown-name", "did you mean `error`"),
    (LEARNER.format("dqn", "epsilom: 0.1"), 3, "unread-name", "did you mean `epsilon`"),
    (LEARNER.format("dqn", "gamma: 0.9"), 3, "one-namespace", "under `target:`"),
    (LEARNER.format("dqn", "v_next: G"), 3, "cycle", "G -> v_next -> G"),
    (LEARNER.format("dqn", "loss: 2 * loss"), 3, "cycle", "loss -> loss"),
    (LEARNER.format("dqn", "v_next: Q_targ(s_next)"), 3, "types", "per action"),
    (LEARNER.format("dqn", "loss: (Q(s) - G) ** 2"), 3, "axes", "`[a]`"),
    (LEARNER.format("dqn", "loss: Q - G"), 3, "types", "`Q(s)`"),
    (LEARNER.format("dqn", "v_next: max(r, 0)"), 3, "types", "too many"),
    (LEARNER.format("dqn", "act: Q(s)"), 3, "types", "a distribution over actions"),
    (LEARNER.format("dqn", "act: epsilon_greedy(Q(s_next), 0.1)"), 3, "acting", "`s_next`"),
    (LEARNER.format("dqn", "loss: stop_grad(error) ** 2"), 3, "gradient-reach", "does not reach `Q`"),
    (LEARNER.format("dqn", "loss: Q(s)[a] ** 2"), 3, "unread-return", "reads `G`"),
    (LEARNER.format("dqn", "update: minimize(loss, Q, adam(lr))"), 3, "untrained-model", "sync(Q_targ)"),
    (LEARNER.format("dqn", "epsilon: 1.5"), 3, "range", "between 0 and 1"),
    (LEARNER.format("dqn", "lr: -1e-3"), 3, "range", "at least 0"),
    (LEARNER.format("dqn", "period: 2.5"), 3, "types", "a whole number"),
    (LEARNER.format("dqn", "hidden: 64"), 3, "types", "[64, 64]"),
    (LEARNER.format("dqn", "activation: rellu"), 3, "unknown-name", "`relu`"),
    (LEARNER.format("dqn", "Q: mlp(hidden)"), 3, "types", "action_values"),
    (LEARNER.format("c51", "loss: Q(s)[a] - G"), 3, "types", "two distributions of returns"),
    (LEARNER.format("discrete_sac", "v_next: max(Q_targ(s_next))"), 3, "axes", "`over=copy` or `over=action`"),
    (LEARNER.format("redq", "q_next: min(subset(Q_targ(s_next, a_then), 2) + Q(s, a))"), 3, "axes", "2 entries"),
    (LEARNER.format("ppo", "advantage: G - next(V(s))"), 3, "once-per-batch", "old(...)"),
    (LEARNER.format("ppo", "advantage: G - pi(s)"), 3, "types", "sample"),
    ("extends: dqn\ntarget: monte_carlo\n", 2, "whole-episodes", "source: episodes"),
    ("extends: ppo\nsource: replay\n", 2, "ordered-data", "sequence"),
    ("extends: reinforce\ntarget: td\n", 2, "missing-port", "gives no `v_next`"),
    ("extends: dqn\ntarget:\n  gamma: 99\n", 3, "range", "between 0 and 1"),
    ("extends: dqn\ntarget:\n  r: 2\n", 3, "reserved-name", "`reward`"),
    ("extends: dqn\ntaxonomy:\n  data: on-policy\n", 3, "taxonomy", "off-policy"),
    ("source: replay\ntarget: td\n", 1, "three-parts", "learner"),
]


@pytest.mark.parametrize(("text", "line", "rule", "words"), CASES)
def test_a_fault_is_placed_and_explained(text, line, rule, words, tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_text(text)
    with pytest.raises(composer.InputError) as caught:
        composer.check(path)
    error = caught.value
    assert str(error).startswith(f"{path}:{line}: "), error
    assert error.rule == rule and error.fix and words in str(error), error


@pytest.mark.parametrize(
    ("name", "env", "rule"),
    [
        ("dqn", "Pendulum-v1", "discrete-actions"),
        ("sac", "CartPole-v1", "continuous-actions"),
        ("td3", "CartPole-v1", "continuous-actions"),
        ("sarsa", "CartPole-v1", "finite-observations"),
    ],
)
def test_an_environment_that_does_not_suit_is_refused(name, env, rule):
    with pytest.raises(composer.InputError) as caught:
        composer.check(name, env)
    assert caught.value.rule == rule and caught.value.fix


def test_a_bias_is_a_warning_that_can_be_acknowledged():
    (warning,) = composer.check("dqn", set={"target": "n_step"}).warnings
    accepted = composer.check(composer.parse_spec(f"extends: dqn\ntarget: n_step\nacknowledge: {warning.rule}"))
    assert warning.rule == "uncorrected-multi-step"
    assert not accepted.warnings and accepted.acknowledged[0].rule == warning.rule


def test_a_name_may_shadow_a_component():
    spec = composer.parse_spec(
        "extends: ppo\nlearner:\n  entropy: entropy(pi(s))\n  loss: error ** 2 - surrogate - entropy"
    )
    assert composer.check(spec).graph.names["entropy"].calls("entropy")


def test_the_class_comes_with_its_path():
    taxonomy = composer.check("ppo").taxonomy
    assert taxonomy.target.path == ("v_next", "G")
    assert taxonomy.learner.path[:3] == ("v_next", "G", "advantage")
