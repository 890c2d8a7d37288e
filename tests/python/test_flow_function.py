import numpy as np
import pytest
from command import plait as command

plait = pytest.importorskip("plait")


@pytest.mark.parametrize(("case", "shape"), [("blast2d", (32, 16)), ("blast", (16, 8, 24))])
def test_an_initial_array_comes_back_and_is_conserved(case, shape, device):
    state = np.random.default_rng(0).uniform(1, 2, (len(shape) + 2, *shape))
    start = plait.flow(case, initial=state, levels=0, until=0, device=device)
    np.testing.assert_allclose(start.state, state, rtol=1e-13)
    end = plait.flow(case, initial=state, levels=1, until=0.02, device=device)
    assert end.time == 0.02
    assert end.pressure.shape == tuple(2 * size for size in shape)
    assert end.density.mean() == pytest.approx(state[0].mean(), rel=1e-12)
    momentum = (end.density * end.velocity[1]).mean()
    assert momentum == pytest.approx((state[0] * state[2]).mean(), rel=1e-12)


def test_levels_land_in_their_places(device):
    end = plait.flow("sod", device=device)
    assert len(set(end.block_levels)) > 1
    x = (np.array([0.1, 0.6, 0.77, 0.95]) * 512).astype(int)
    exact = np.array([[1], [0.4263194282], [0.2655737117], [0.125]])
    np.testing.assert_allclose(end.density[x], np.broadcast_to(exact, (4, 64)), rtol=2e-3)
    assert np.argmax(end.density[:, 0] < 0.19) / 512 == pytest.approx(0.8504311, abs=2 / 512)


def test_a_folder_gets_the_commands_files(tmp_path):
    plait.flow("sod", tmp_path / "a", cells=32)
    command("flow", "sod", tmp_path / "b", "--cells", 32)
    for name in "checkpoint.plait", "plt00010/Header":
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"initial": np.ones((3, 16, 16))}, "initial is real"),
        ({"initial": np.ones((5, 8, 8, 8))}, "2 axes"),
        ({"initial": np.ones((4, 16, 17))}, "multiple of 16"),
        ({"levels": -1}, "levels"),
        ({"resume": True}, "folder"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        plait.flow("sod", **options)
