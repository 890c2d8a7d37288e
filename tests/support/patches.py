"""Neighbourhoods of a NumPy volume, for the Python tests."""

import numpy as np


def box_at(data, centre, side=3, *, slides=False):
    """The series in a cube as rows. At an edge the cube is cut, or slides inward."""
    starts = np.array(centre) - side // 2
    if slides:
        starts = np.clip(starts, 0, np.array(data.shape[:3]) - side)
    cube = data[tuple(slice(max(start, 0), start + side) for start in starts)]
    return cube.reshape(-1, data.shape[3])


def planted(shape, strength=3, seed=0):
    """Two components, mixed anew in each voxel, and the same with noise of deviation 1."""
    random = np.random.default_rng(seed)
    clean = strength * random.normal(size=(*shape[:3], 2)) @ random.normal(size=(2, shape[3]))
    return clean, clean + random.normal(size=shape)
