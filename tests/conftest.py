import pytest
from command import plait, why_no_gpu


@pytest.fixture(params=["cpu", "gpu"])
def device(request):
    if request.param == "gpu" and why_no_gpu():
        pytest.skip(why_no_gpu())
    return request.param


@pytest.fixture(scope="session")
def scan(tmp_path_factory):
    """A small phantom. Tests leave it as it is."""
    path = tmp_path_factory.mktemp("scan") / "scan.nii"
    plait("phantom", path, "--shape", "13,11,9,40", "--pattern", "mixed")
    return path
