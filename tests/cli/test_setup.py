"""What a build from conda-forge needs, and a build from Debian's packages does not show."""

from command import ROOT


def test_whoever_calls_fmts_join_includes_its_header():
    for path in (ROOT / "src").rglob("*.?pp"):
        text = path.read_text()
        assert "fmt::join" not in text or "<fmt/ranges.h>" in text, path


def test_the_environment_has_an_archiver():
    assert "  - binutils\n" in (ROOT / "environment.yml").read_text()


def test_nothing_leans_on_cli11s_internals_which_change_between_versions():
    for path in (ROOT / "src").rglob("*.?pp"):
        assert "CLI::detail" not in path.read_text(), path
