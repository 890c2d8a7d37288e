"""Another CMake project uses the installed library."""

import shutil
import subprocess

import pytest
from command import PROGRAM, ROOT

BUILD = PROGRAM.parent
pytestmark = pytest.mark.skipif(
    not (BUILD / "cmake_install.cmake").exists(), reason="the program is not in its build folder"
)


def run(*words):
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", BUILD, "--prefix", folder)
    return folder


def test_the_installed_command_does_the_main_job(prefix, scan, tmp_path):
    run("env", "-i", "-C", tmp_path, prefix / "bin/plait", "reho", scan, "installed.nii")
    run(PROGRAM, "reho", scan, tmp_path / "built.nii")
    assert (tmp_path / "installed.nii").read_bytes() == (tmp_path / "built.nii").read_bytes()


@pytest.mark.parametrize("compiler", ["g++", "nvcc"])
def test_the_examples_build_against_it_and_run(prefix, compiler, tmp_path):
    if (
        compiler == "nvcc"
        and 'cudart_static HINTS "/' not in next(prefix.rglob("plait-config.cmake")).read_text()
    ):
        pytest.skip("plait was built without CUDA")
    source = shutil.copytree(ROOT / "examples", tmp_path / "examples")
    build = tmp_path / "build"
    options = ["-DCMAKE_CUDA_COMPILER=OFF"] if compiler == "g++" else []
    run(
        "cmake", "-S", source, "-B", build, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}", *options
    )
    run("cmake", "--build", build, "--target", "example_square_cube_add", "example_reho")
    assert run(build / "example_square_cube_add") == "3^2 + 2^3 = 17\n"
    assert run(build / "example_reho").startswith("W is 0.9 inside")
