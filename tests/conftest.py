import os
import shutil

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


@pytest.fixture(scope="module")
def browser():
    webdriver = pytest.importorskip("selenium.webdriver", reason="needs selenium, from PyPI")
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not chromium or not driver:
        pytest.skip("needs Debian's chromium and chromium-driver")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    for flag in ["--headless", "--window-size=1400,1000", "--disable-dev-shm-usage"]:
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # Chromium does not start as root without it
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        yield chrome
