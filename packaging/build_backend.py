"""setuptools, plus `mad_eval.start` in every wheel.

setuptools has no setting that puts a file at the top of both normal and editable wheels.
"""

from pathlib import Path
from typing import Any

from setuptools import build_meta
from setuptools.build_meta import *  # noqa: F403
from wheel.wheelfile import WheelFile

START = Path(__file__).with_name("mad_eval.start")


def _add_start(directory: str, name: str) -> str:
    path = Path(directory, name)
    with WheelFile(path) as wheel:
        files = [(i, wheel.read(i)) for i in wheel.infolist() if i.filename != wheel.record_path]
    with WheelFile(path, "w") as wheel:
        wheel.write(START, START.name)
        for info, data in files:
            wheel.writestr(info, data)
    return name


def build_wheel(wheel_directory: str, *args: Any, **kwargs: Any) -> str:
    return _add_start(wheel_directory, build_meta.build_wheel(wheel_directory, *args, **kwargs))


def build_editable(wheel_directory: str, *args: Any, **kwargs: Any) -> str:
    return _add_start(wheel_directory, build_meta.build_editable(wheel_directory, *args, **kwargs))
