"""Opens the page that `--report` writes in Chromium."""

import json

import nibabel
import numpy as np
import pytest
from command import plait, save
from nibabel.orientations import axcodes2ornt, ornt_transform

GRID = (16, 14, 12)

# Where each figure's picture is bright, and where its letters are, on the screen from 0 to 1.
FIGURES = """
return [...document.querySelectorAll('.slices')][arguments[0]].querySelectorAll('figure')
  .values().map(figure => {
    const image = figure.querySelector('.overlay'), box = image.getBoundingClientRect();
    const {naturalWidth: width, naturalHeight: height} = image;
    const copy = new OffscreenCanvas(width, height).getContext('2d');
    copy.drawImage(image, 0, 0);
    const letters = [...figure.querySelectorAll('b')].map(letter =>
      [letter.textContent, (letter.getBoundingClientRect().x - box.x) / box.width]);
    const pixels = [...copy.getImageData(0, 0, width, height).data];
    return {width, height, pixels, letters: Object.fromEntries(letters)};
  }).toArray();
"""


def with_blob():
    """Noise, but for a coherent block on the left, at the front and at the top."""
    random = np.random.default_rng(0)
    data = random.normal(100, 1, (*GRID, 30))
    data[:6, 9:, 7:] += 9 * random.normal(size=30)
    return nibabel.Nifti1Image(data.astype("f4"), np.diag([2, 3, 4, 1]))


@pytest.fixture
def report(browser, tmp_path):
    """Fails any test during which the page logs a message or asks for anything but itself."""
    page = tmp_path / "page.html"

    def show(analysis, series, *options):
        plait(analysis, series, tmp_path / "out.nii", "--report", page, *options)
        browser.get(page.as_uri())
        return browser.find_element("tag name", "body").text

    browser.get("about:blank")
    browser.get_log("performance")
    yield show
    assert browser.get_log("browser") == []
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    requests = [e["params"] for e in events if e["method"] == "Network.requestWillBeSent"]
    addresses = [request["request"]["url"] for request in requests]
    assert [url for url in addresses if not url.startswith("data:")] == [page.as_uri()]


def pictures(browser, plane):
    """Their colours by slice, row and column; and the first one's letters."""
    figures = browser.execute_script(FIGURES, plane)
    pixels = [np.reshape(f["pixels"], (f["height"], f["width"], 4))[..., :3] for f in figures]
    return np.array(pixels), figures[0]["letters"]


@pytest.mark.parametrize("codes", ["RAS", "LAS", "LPI", "PSR", "ILA"])
def test_a_blob_on_the_left_is_on_the_side_marked_l(codes, report, browser, tmp_path):
    turned = with_blob().as_reoriented(ornt_transform(axcodes2ornt("RAS"), axcodes2ornt(codes)))
    turned.to_filename(tmp_path / "in.nii")
    report("reho", tmp_path / "in.nii")
    for plane, (near, far), rows in (0, "LR", 14), (1, "LR", 12), (2, "AP", 12):
        colours, letters = pictures(browser, plane)
        assert colours.shape[1] == rows
        _, row, column = np.argwhere(colours[..., 1] > 230).mean(axis=0) + 0.5
        across = column / colours.shape[2]
        assert abs(across - letters[near]) < 0.3 < abs(across - letters[far])
        assert row / rows < 0.3


@pytest.mark.parametrize("analysis", ["reho", "pca", "denoise", "clean"])
def test_every_picture_loads_and_the_histogram_holds_every_voxel(analysis, report, browser, scan):
    text = report(analysis, scan)
    widths = browser.execute_script("return [...document.images].map(i => i.naturalWidth)")
    assert len(widths) == 3 * 6 * 2 + 1
    assert min(widths) > 0
    bars = browser.find_elements("css selector", "#histogram title")
    counts = [int(bar.get_attribute("textContent").split()[0]) for bar in bars]
    assert sum(counts) == 13 * 11 * 9
    assert f"plait {analysis} {scan}" in text


def test_dropped_voxels_and_frames_are_shown_and_an_array_has_no_left(report, browser, tmp_path):
    data = with_blob().get_fdata()
    data[2, 3] = 7
    np.savetxt(tmp_path / "drop.1D", np.arange(30) == 9, fmt="%d")
    options = ["--dummy-scans", 3, "--drop-frames", tmp_path / "drop.1D"]
    text = report("reho", save(tmp_path / "in.npy", data), *options)
    assert "4 of 30 frames were dropped: 1\N{EN DASH}3, 10." in text
    assert "12 dropped" in text
    assert "does not say which side is left" in text
    colours, letters = pictures(browser, 0)
    assert letters == {}
    green = np.argwhere((colours == (0, 220, 120)).all(axis=3))
    assert green.tolist() == [[i, 14 - 1 - 3, 2] for i in range(6)]


def test_the_box_switches_between_the_map_and_the_mean_image(report, browser, scan):
    report("reho", scan)
    images = browser.find_elements("css selector", "figure img")[:2]
    assert [image.is_displayed() for image in images] == [True, False]
    browser.find_element("id", "overlay").click()
    assert [image.is_displayed() for image in images] == [False, True]


def test_markup_in_a_files_name_stays_text(report, browser, tmp_path):
    name = "<i id=marked>&amp;\"'<script>console.error(1)<!--.nii"
    with_blob().to_filename(tmp_path / name)
    assert name in report("reho", tmp_path / name)
    assert browser.find_elements("css selector", "#marked, script") == []
