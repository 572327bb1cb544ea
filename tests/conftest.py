import os

import pytest


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """Tests compile for themselves, unless COMPOSER_CACHE offers a cache to reuse."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COMPOSER_CACHE", os.environ.get("COMPOSER_CACHE") or str(tmp_path_factory.mktemp("cache")))
        yield
