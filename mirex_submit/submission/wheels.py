"""Collects the wheels of this project and of its dependencies, at their installed versions."""

import hashlib
import shutil
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

from mirex_submit.errors import UsageError

_DISTRIBUTION_NAME = "mirex-submit"
_PACKAGE_DIRECTORY = Path(__file__).parents[1]
_SETUP_TEMPLATE = """\
[metadata]
name = {name}
version = {version}
[options]
packages = find:
install_requires = {requirements}
[options.package_data]
* = *
[options.entry_points]
console_scripts = {scripts}
"""


def collect_wheels(submission_directory: Path) -> dict[str, str]:
    """Write wheels/ and requirements.txt, and return each package's version."""
    wheel_directory = submission_directory / "wheels"
    with tempfile.TemporaryDirectory() as temporary_directory:
        source_directory, constraints = Path(temporary_directory, "source"), Path(temporary_directory, "pins.txt")
        copy_source(source_directory)
        names = {distribution.name for distribution in metadata.distributions() if distribution.name}
        names -= {_DISTRIBUTION_NAME, _PACKAGE_DIRECTORY.name}
        constraints.write_text("".join(f"{name}=={metadata.version(name)}\n" for name in names), encoding="utf-8")
        pip = [sys.executable, "-I", "-m", "pip", "wheel", "--quiet", "--disable-pip-version-check"]
        arguments = ["--wheel-dir", str(wheel_directory), "--constraint", str(constraints), str(source_directory)]
        process = subprocess.run([*pip, *arguments], capture_output=True, text=True, errors="replace", check=False)
    if process.returncode:
        raise UsageError(
            "pip could not collect the wheels. `package` needs pip and a package index, although the submission does "
            f"not. pip's last output:\n{process.stderr.strip()[-1000:]}"
        )
    versions, lines = {}, []
    for wheel in sorted(wheel_directory.iterdir()):
        name, version, *_ = wheel.name.split("-")
        versions[name] = version
        lines.append(f"{name}=={version} --hash=sha256:{hashlib.sha256(wheel.read_bytes()).hexdigest()}\n")
    (submission_directory / "requirements.txt").write_text("".join(lines), encoding="utf-8")
    return versions


def copy_source(output_directory: Path) -> None:
    """Write a buildable project with the running code, which may be a checkout or an installed package."""
    shutil.copytree(
        _PACKAGE_DIRECTORY,
        output_directory / _PACKAGE_DIRECTORY.name,
        ignore=shutil.ignore_patterns("__pycache__"),
        copy_function=shutil.copyfile,
    )
    if (_PACKAGE_DIRECTORY.parent / "bin" / "checkout.sh").exists():
        for name in ("setup.cfg", "pyproject.toml", "README.md"):
            shutil.copyfile(_PACKAGE_DIRECTORY.parent / name, output_directory / name)
        return
    distribution = metadata.distribution(_DISTRIBUTION_NAME)
    setup = _SETUP_TEMPLATE.format(
        name=_DISTRIBUTION_NAME,
        version=distribution.version,
        requirements="".join(f"\n    {line}" for line in distribution.requires or () if "extra ==" not in line),
        scripts="".join(f"\n    {script.name} = {script.value}" for script in distribution.entry_points),
    )
    (output_directory / "setup.cfg").write_text(setup, encoding="utf-8")
    (output_directory / "pyproject.toml").touch()
