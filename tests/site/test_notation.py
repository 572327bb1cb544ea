import re
import xml.etree.ElementTree as ElementTree

import pytest

import composer
from composer.cli.main import main
from composer.site.html import mathml
from composer.site.latex import number, terms
from composer.site.notation import Notation
from composer.site.reading import Reading
from tests.site.samples import OWN_FILES, TITLE


def _bare(latex: str) -> str:
    """Without what only sets sizes and spaces."""
    return re.sub(r"\\(big[lr]|left(?!a)|right|,)|\s", "", latex)


def _notation(spec, **settings) -> Notation:
    return Notation(Reading(composer.check(spec, set=settings).graph))


@pytest.mark.parametrize(
    ("spec", "latex"),
    [
        ("dqn", r"G = r + \gamma (1 - d) \max_{a'} Q_{\bar{\theta}}(s', a')"),
        ("double_dqn", r"Q_{\bar{\theta}}(s', \arg\max_{a'} Q_{\theta}(s', a'))"),
        ("sarsa", r"Q(s, a) \leftarrow Q(s, a) + \eta (G - Q(s, a))"),
        ("reinforce", r"G_{t} = \sum_{k \ge 0} \gamma^{k} r_{t+k}"),
        ("a2c", r"(\prod_{j=0}^{n-1} \tilde{\gamma}_{t+j}) V_{\phi}(s_{t+n})"),
        ("ppo", r"\rho = \frac{\pi_{\theta}(a \mid s)}{\pi_{{\theta}_{\mathrm{old}}}(a \mid s)}"),
        ("ppo", r"\min(\rho \hat{A}, \mathrm{clip}(\rho, 1 - \epsilon, 1 + \epsilon) \hat{A})"),
        ("trpo", r"subject to $\hat{\mathbb{E}}[D] \le \delta$"),
        ("sac", r"\min_{i} Q_{{\bar{\phi}}_{i}}(s', \tilde{a}') - \alpha \log \pi_{\theta}(\tilde{a}' \mid s')"),
        ("retrace", r"\frac{\pi_{\mathrm{act}}(a \mid s)}{\pi_{\mathrm{data}}(a \mid s)}"),
    ],
)
def test_the_box_reads_like_the_paper(spec, latex):
    assert _bare(latex) in _bare(composer.render(spec, "latex"))


@pytest.mark.parametrize(
    ("written", "latex"),
    [
        ("r - (t - r)", "r - (t - r)"),
        ("r - -t", "r - (-t)"),
        ("(r + t) * r", "(r + t) r"),
        ("-(r + t)", "-(r + t)"),
        ("(-r) ** 2", "(-r)^{2}"),
        ("(r ** 2) ** 3", "(r^{2})^{3}"),
        ("r / (t + 1)", r"\frac{r}{t + 1}"),
        ("r / t * r", "(r / t) r"),
        ("2 * 3 * r", r"2 \cdot 3 r"),
        ("log(r) * t", r"(\log r) t"),
        ("log(r * t)", r"\log (r t)"),
        ("-max(Q(s)) * r", r"(-\max_{b} Q_{\theta}(s, b)) r"),
        ("r * (t > 1)", r"r \mathbf{1}[t > 1]"),
        ("log_prob(action=a, policy=act)", r"\log \pi_{\mathrm{act}}(a \mid s)"),
        ("sum(s * s_next)", r"\sum_{f} s_{f} s'_{f}"),
        ("softmax(Q(s))[a]", r"{\mathrm{softmax}(Q_{\theta}(s, \cdot))}_{a}"),
    ],
)
def test_brackets_keep_the_meaning(written, latex):
    assert _bare(_notation("dqn", reward=written).equation("reward")) == _bare(r"\tilde{r} = " + latex)


def test_numbers_and_line_breaks():
    assert [number(x).text for x in (0.99, 3e-4, 1e-3, 20_000)] == ["0.99", r"3 \times 10^{-4}", "10^{-3}", r"20\,000"]
    assert terms(r"x = a + (b - c) - \left\lvert d + e\right\rvert") == [
        "x = a",
        "+ (b - c)",
        r"- \left\lvert d + e\right\rvert",
    ]


def test_different_things_get_different_symbols():
    symbols = _notation("ppo", reward="r + epsilon * L", epsilon=0.1, L=1).symbols
    assert len({symbols.of(name) for name in ("epsilon", "clip_range", "L", "loss")}) == 4
    twins = _notation(composer.parse_spec(OWN_FILES["inline.yaml"]))
    heads = [twins.symbol(name).text.partition("(")[0] for name in ("A", "B", "A_lag", "B_lag")]
    assert heads == [r"A_{\theta}", r"B_{\phi}", r"A_{\bar{\theta}}", r"B_{\bar{\phi}}"]


def test_latex_that_a_browser_cannot_set_is_shown_as_text():
    assert mathml(r"\unheardof{<b>}") == r'<code class="latex">\unheardof{&lt;b&gt;}</code>'


def test_show_prints_each_format(tmp_path, capsys):
    path = tmp_path / "mine.yaml"
    path.write_text(f"title: '{TITLE}'\nextends: redq\nlearner: {{__温度: 1, reward_2: __温度, lr: reward_2}}", "utf-8")

    def shown(format):
        with pytest.raises(SystemExit) as exit:
            main(["show", str(path), "--format", format])
        return exit.value.code, capsys.readouterr().out

    _, latex = shown("latex")
    caption = re.search(r"\\caption\{(.*)\}", latex)[1]
    assert "粗体" in caption
    assert not re.search(r"[&%$#_{}~^<>\\]", re.sub(r"\\text\w+\{\}|\\[&%$#_{}]", "", caption))
    assert latex.count(r"\For{") == latex.count(r"\EndFor") == 2
    svg = ElementTree.fromstring(shown("svg")[1])
    assert svg.get("aria-label").endswith(TITLE)
    assert {"q_next", "G", "minimize Q"} <= {label.text for label in svg.findall(".//{*}text")}
    mermaid = shown("mermaid")[1]
    ids = {label: id for id, label in re.findall(r'(n\d+)\W+"(.*?)"', mermaid)}
    assert f"{ids['v_next']} --> {ids['G']}\n" in mermaid
    assert shown("png")[0] == 2
