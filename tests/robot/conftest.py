import pytest


@pytest.fixture(autouse=True)
def own_data_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("KEYPLAN_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.delenv("KEYPLAN_API_KEY", raising=False)
