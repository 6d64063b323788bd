import gin
import pytest


@pytest.fixture(scope="session")
def tfds_dir(tmp_path_factory):
    return tmp_path_factory.mktemp("tfds")


@pytest.fixture
def configure(records, tfds_dir, monkeypatch):
    """Points the tasks at the bundled records, and returns a function that changes their settings."""
    import symtime_tasks  # noqa: F401

    def bind(**settings):
        for name, value in settings.items():
            gin.bind_parameter(f"TaskSettings.{name}", value)

    monkeypatch.delenv("SYMTIME_DATA_DIR", raising=False)
    gin.clear_config()
    bind(records_dir=str(records), tfds_dir=str(tfds_dir), base_model="google/flan-t5-small")
    yield bind
    gin.clear_config()
