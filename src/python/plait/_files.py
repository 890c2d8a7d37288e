"""Masks and tables as files with no name, so that they meet the same rules as the command's."""

import contextlib
import csv
import io
import tempfile
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ._arrays import to_numpy
from ._options import Table, Volume
from ._series import existing, is_image, is_path, values_of


def columns_of(table: Table) -> Mapping[Any, Any] | None:
    """None unless the table's columns have names."""
    if hasattr(table, "columns") and hasattr(table, "items"):
        return dict(table.items())
    return table if isinstance(table, Mapping) else None


def cell(value: Any) -> Any:
    if isinstance(value, bool | np.bool_):
        return int(value)
    if isinstance(value, bytes):
        return value.decode()
    return "n/a" if value is None or str(value) in ("nan", "<NA>") else value


class UnnamedFiles(contextlib.ExitStack):
    def __init__(self) -> None:
        super().__init__()
        self.names: dict[str, str] = {}  # the argument that each path stands for

    def add(self, name: str, content: bytes) -> str:
        file = self.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        file.write(content)
        file.flush()
        path = f"/proc/self/fd/{file.fileno()}"
        self.names[path] = name
        return path

    def volume(self, name: str, volume: Volume) -> str:
        if is_path(volume):
            return existing(volume)
        if is_image(volume):
            import nibabel

            image: Any = nibabel.Nifti2Image
            values = np.asarray(values_of(volume), np.float64)
            return self.add(name, image(values, volume.affine).to_bytes())
        content = io.BytesIO()
        np.save(content, to_numpy(volume), allow_pickle=False)
        return self.add(name, content.getvalue())

    def table(self, name: str, table: Table) -> str:
        if is_path(table):
            return existing(table)
        rows: Iterable[Iterable[Any]]
        if (columns := columns_of(table)) is not None:
            values = [to_numpy(column).tolist() for column in columns.values()]
            if len({len(column) for column in values}) > 1:
                lengths = ", ".join(
                    f"{len(v)} of {k}" for k, v in zip(columns, values, strict=True)
                )
                raise ValueError(f"{name}: the columns differ in length: {lengths}")
            # Columns that pandas has only numbered would pass for a row of numbers.
            unnamed = all(isinstance(label, int | np.integer) for label in columns)
            rows = [*([] if unnamed else [columns]), *zip(*values, strict=True)]
        else:
            array = to_numpy(table)
            if array.ndim not in (1, 2):
                raise ValueError(f"{name} has one or two axes, not the shape {array.shape}")
            rows = array.reshape(len(array), -1).tolist()
        text = io.StringIO()
        csv.writer(text, "excel-tab").writerows(map(cell, row) for row in rows)
        return self.add(name, text.getvalue().encode())
