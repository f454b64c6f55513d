import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
# A folder of the repository -> its place in the wheel
SHIPPED = {"sb3_lunar": "sb3_lunar", "hyperparams": "sb3_lunar/hyperparams", "studies": "sb3_lunar/studies"}


def test_the_wheel_holds_the_package_and_its_data_and_nothing_else(tmp_path):
    expected = set()
    for name, place in SHIPPED.items():
        folder = shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__", ".*"))
        expected |= {f"{place}/{path.relative_to(folder).as_posix()}" for path in folder.rglob("*") if path.is_file()}
    for name in ("setup.cfg", "pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, tmp_path)
    command = [sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation", "--quiet", "."]
    subprocess.run(command, cwd=tmp_path, check=True)
    (wheel,) = tmp_path.glob("*.whl")
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name} == expected
