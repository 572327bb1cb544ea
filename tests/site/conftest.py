import pytest

import composer
from composer.graph.signature import REGISTRY
from composer.ports import Real
from tests.site.samples import OWN_FILES


@pytest.fixture(scope="session")
def own_specs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    for name, text in OWN_FILES.items():
        (folder / name).write_text(text, encoding="utf-8")
    return folder


@pytest.fixture(scope="session")
def site(own_specs, tmp_path_factory):
    """The HTML site, with a user's specs and component among the built-in ones."""

    @composer.component(latex=r"\onlyintex{<x>}")
    def squash(x: Real) -> Real:
        """Keeps <b>x</b> small."""
        return x.tanh()

    out = tmp_path_factory.mktemp("site")
    try:
        composer.docs([own_specs / name for name in ("marked.yaml", "dqn.yaml", "inline.yaml", "child.yaml")], out)
    finally:
        del REGISTRY["squash"]
    return out
