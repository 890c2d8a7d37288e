"""The manual's examples run, and it names the options that the command has."""

import os
import re
import shutil
import subprocess

import nibabel
import numpy as np
import pytest
from by_hand import drifting
from command import PROGRAM, ROOT, plait, save_table
from study import add_scan, confound_columns, save_image

PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
COMMANDS = ["reho", "correlation", "pca", "denoise", "searchlight", "rsa", "clean", "cohort reho"]
COMMANDS += ["flow", "info", "phantom", "report"]


def blocks(language, pages=PAGES):
    return [
        pytest.param(block, id=f"{name}-{number}")
        for name in pages
        for number, block in enumerate(
            re.findall(rf"```{language}\n(.*?)```", PAGES[name].read_text(), re.S)
        )
    ]


def bare(code):
    return re.sub(r"//.*|/\*.*?\*/|#include.*|\s", "", code)


@pytest.mark.parametrize("block", blocks("cpp"))
def test_cpp_is_cut_from_programs_that_the_tests_run(block):
    files = [ROOT / "tests/manual/snippets_test.cpp", *ROOT.glob("examples/*.?[pu]*")]
    programs = [bare(path.read_text()) for path in files]
    for piece in block.split("\n\n"):
        assert any(bare(piece) in program for program in programs), piece


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """The files that the manual speaks of."""
    folder = tmp_path_factory.mktemp("manual")
    shape = (7, 7, 7, 300)
    for name in ("bold", "dwi"):
        save_image(folder / f"{name}.nii.gz", drifting(shape, 0))
    for run in range(3):
        save_image(folder / f"run-{run}.nii.gz", drifting((*shape[:3], 100), run))
    (folder / "betas.txt").write_text("run-0.nii.gz\nrun-1.nii.gz\nrun-2.nii.gz\n")
    save_image(folder / "brain.nii.gz", np.pad(np.ones((5, 5, 5), "u1"), 1))
    save_table(folder / "confounds.tsv", **confound_columns(300))
    np.savetxt(folder / "rp_bold.txt", np.random.default_rng(0).normal(size=(300, 6)))
    labels = np.array(["face", "house", "cat"])[np.arange(300) // 10 % 3]
    save_table(folder / "labels.tsv", label=labels, run=np.arange(300) // 100)
    (folder / "model.tsv").write_text("face house cat\n0 1 0.5\n1 0 2\n0.5 2 0\n")
    for root, form in [("fmriprep", "T1w"), ("derivatives/fmriprep", "MNI152NLin6Asym_res-2")]:
        add_scan(folder / root, "sub-01_task-rest", f"space-{form}", shape)
    return folder


def shell_lines():
    """All that call plait on named files; a synopsis has IN, and a job for Dask needs a cluster."""
    lines = {
        line
        for block in blocks("sh")
        for line in block.values[0].replace("\\\n", " ").splitlines()
        if re.match(r"(plait|\./run) (?!demo|test|bench|wheel)", line)
    }
    return sorted(line for line in lines if " IN " not in line and "--scheduler" not in line)


@pytest.mark.parametrize("line", shell_lines(), ids=lambda line: line[:40])
def test_a_command_runs_and_writes_something(line, study, tmp_path):
    folder = shutil.copytree(study, tmp_path / "study")
    (folder / "run").symlink_to(PROGRAM)
    variables = {"PATH": f"{PROGRAM.parent}:{os.environ['PATH']}", "SLURM_ARRAY_TASK_ID": "1"}
    variables |= {"FMRIPREP": "fmriprep", "OUT": "maps"}
    before = set(folder.rglob("*"))
    done = subprocess.run(
        ["bash", "-c", line], cwd=folder, env=os.environ | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert set(folder.rglob("*")) > before


# The tutorial's blocks follow one another, and have a test of their own.
@pytest.mark.parametrize("block", blocks("python", sorted(PAGES.keys() - {"tutorial.md"})))
def test_python_runs_and_gives_finite_results(block, study, monkeypatch):
    import plait as package

    monkeypatch.chdir(study)
    image = nibabel.load("bold.nii.gz")
    given = {"plait": package, "image": image, "brain": nibabel.load("brain.nii.gz")}
    given |= dict.fromkeys(["dwi", "betas", "series"], image.get_fdata())
    given |= {"labels": np.arange(300) // 50 % 2, "runs": np.arange(300) // 100}
    given["my_statistic"] = lambda series, valid: series.std(axis=(1, 2))
    names = given | {"spread": np.zeros(image.shape[:3])}
    exec(block, names)
    results = [names[name] for name in names.keys() - given.keys()]
    results = [getattr(result, "dataobj", result) for result in results]
    arrays = [result for result in results if isinstance(result, np.ndarray)]
    assert all(np.isfinite(array).all() for array in arrays)
    assert any(array.any() for array in arrays)


def test_every_option_is_in_the_manual_and_the_manual_invents_none():
    def options(text):
        return set(re.findall(r"(?<![\w-])--[a-z][a-z0-9-]+", text))

    real = options("".join(plait(*command.split(), "--help").stdout for command in COMMANDS))
    named = options("".join(PAGES[name].read_text() for name in PAGES.keys() - {"building.md"}))
    assert real - named <= {"--help", "--centers", "--neighbors", "--min-neighbors"}
    assert named - real <= {"--array", "--gpus", "--cpus-per-task", "--mem", "--ntasks"} | {
        "--gpus-per-task",  # Slurm's, and then Dask's
        "--port",
        "--nthreads",
        "--memory-limit",
    }


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    page = PAGES[name]
    for target, anchor in re.findall(r"[\w` ]\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
