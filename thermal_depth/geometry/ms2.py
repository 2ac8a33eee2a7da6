"""MS2's calib.npy. It is a pickle, so it is read with only numpy's array constructors allowed."""

import io
import pickle
from pathlib import Path
from typing import Any

import numpy as np

from thermal_depth.errors import InputError
from thermal_depth.geometry.camera import Camera

THERMAL_SIZE, RGB_SIZE = (640, 256), (1224, 384)
MAX_BYTES = 1 << 20


class _Stored:
    """Stands in for an array or a dtype and only records its state: real ones can be made to read any memory."""

    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def numbers(self) -> np.ndarray:
        _, shape, dtype, is_fortran, data = self.state
        values = np.frombuffer(data, dtype.state[1] + dtype.arguments[0])
        return values.reshape(shape, order="F" if is_fortran else "C").astype(float)


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.split(".")[0] == "numpy" and name in ("_reconstruct", "ndarray", "dtype"):
            return _Stored
        raise pickle.UnpicklingError(f"it would run {module}.{name}")


def read_calibration(path: Path) -> tuple[Camera, Camera, np.ndarray]:
    """The left thermal camera, the left colour camera, and the transform from the first to the second."""
    try:
        with path.open("rb") as file:
            stream = io.BytesIO(file.read(MAX_BYTES))
        np.lib.format.read_magic(stream)
        np.lib.format.read_array_header_1_0(stream)
        entries = _ArraysOnly(stream).load().state[4][0]

        def from_nir(camera: str) -> np.ndarray:
            millimetres = entries[f"T_nir2{camera}"].numbers().reshape(3, 1)
            return np.block([[entries[f"R_nir2{camera}"].numbers(), millimetres / 1000], [np.zeros(3), 1]])

        thermal = Camera.from_matrix(*THERMAL_SIZE, entries["K_thrL"].numbers(), (), "")
        rgb = Camera.from_matrix(*RGB_SIZE, entries["K_rgbL"].numbers(), (), "")
        return thermal, rgb, from_nir("rgb") @ np.linalg.inv(from_nir("thr"))
    except (
        OSError,
        pickle.UnpicklingError,
        EOFError,
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
        MemoryError,
    ) as error:
        raise InputError(f"{path} is not a usable MS2 calib.npy ({error}); copy it from the data set again") from error
