import pytest

from tests.buckets import emulators


@pytest.fixture(scope="module", params=["gs", "s3"])
def bucket(request):
    """The address of an empty bucket, which this process and its children can reach."""
    start = {"gs": emulators.cloud_storage, "s3": emulators.s3}[request.param]
    with start() as environment, pytest.MonkeyPatch.context() as patch:
        for name, value in environment.items():
            patch.setenv(name, value)
        import fsspec

        fsspec.get_filesystem_class(request.param).clear_instance_cache()
        yield f"{request.param}://{emulators.BUCKET}"
