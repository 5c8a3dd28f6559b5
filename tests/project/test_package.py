"""The built wheel, whose list of packages is kept by hand."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest

import hitherto
from tests import ROOT

FOLDERS = ("agent", "tools", "memory", "migrations")


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    """Built from a copy without the links, as on a system that has none."""
    source, target = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("unpacked")
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    for name in ("hitherto", *FOLDERS):
        links = FOLDERS if name == "hitherto" else ()
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__", *links))
    expected = {
        f"hitherto/{path.relative_to(source).as_posix().removeprefix('hitherto/')}"
        for path in source.glob("*/**/*")
        if path.is_file()
    }
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", source], check=True, capture_output=True
    )
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        wheel.extractall(target)
        return target, expected, {name for name in wheel.namelist() if ".dist-info/" not in name}


def test_the_wheel_holds_every_module_and_data_file_under_one_name(unpacked):
    _, expected, held = unpacked
    assert held == expected


def test_the_wheel_saves_and_recalls_outside_the_checkout(unpacked, tmp_path):
    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": str(unpacked[0])}
        return subprocess.check_output([sys.executable, *arguments], cwd=tmp_path, env=environment, text=True)

    assert str(unpacked[0]) in run("-c", "import hitherto.memory.store as store; print(store.__file__)")
    run("-m", "hitherto", "save", "My cat is called Miso")
    assert "Miso" in run("-m", "hitherto", "recall", "pet's name")


def test_every_public_name_can_be_imported():
    assert [name for name in hitherto.__all__ if not hasattr(hitherto, name)] == []
