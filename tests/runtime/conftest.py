import pytest

from composer.runtime import curve


@pytest.fixture(autouse=True)
def no_curve(request, monkeypatch):
    """Drawing takes longer than these runs do, so only a test that asks for `pictures` gets one."""
    if "pictures" not in request.fixturenames:
        monkeypatch.setattr(curve, "draw_run", lambda *_: None)


@pytest.fixture
def pictures():
    pass
