"""Builds or updates the scripts' environment: install.py VENV REQUIREMENTS_FILE COMPONENT PIP_ARGUMENT...

It runs before any package is installed, so it imports only the standard library.
"""

import fcntl
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

# Without --prefer-binary, pip compiles a new release from source where an older release has a wheel.
_PIP_INSTALL = ("-I", "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--prefer-binary")
_METADATA_FILES = ("setup.cfg", "pyproject.toml", "README.md", "mirex_submit/__init__.py")


def install_component(venv: Path, requirements_file: Path, component: str, pip_arguments: Sequence[str]) -> None:
    """Run pip, unless `component` is installed from this `requirements_file`, possibly by a concurrent call."""
    python, venv_marker = venv / "bin" / "python", venv / "unfinished"
    ready_marker, unfinished_marker = venv / f"ready-{component}", venv / f"unfinished-{component}"
    venv.mkdir(parents=True, exist_ok=True)
    if not (venv / "install.lock").exists() and not (venv / "pyvenv.cfg").exists() and any(venv.iterdir()):
        sys.exit(f"mirex-submit: {venv} is neither empty nor a virtual environment. Set MIREX_VENV to a new directory.")
    with open(venv / "install.lock", "w") as lock, tempfile.TemporaryDirectory() as build_directory:

        def run_with_lock(*command: str | Path) -> None:
            # The child inherits the lock, in case this process is killed first.
            subprocess.run(command, check=True, pass_fds=[lock.fileno()])

        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print(f"mirex-submit: waiting for another process that is installing into {venv}", flush=True)
            fcntl.flock(lock, fcntl.LOCK_EX)
        requirements = requirements_file.read_bytes()
        if python.exists() and ready_marker.exists() and ready_marker.read_bytes() == requirements:
            return
        print(f"mirex-submit: installing dependencies into {venv} with pip. Later calls skip this step.", flush=True)
        if not _is_supported_python(python) or venv_marker.exists():
            _clear_venv(venv)
            venv_marker.touch()
            run_with_lock(sys.executable, "-I", "-m", "venv", venv)
            venv_marker.unlink()
        if not _can_run_code(python, "import pip"):  # another tool may have created the environment
            run_with_lock(python, "-I", "-m", "ensurepip")
        # After an interruption, pip treats a partially installed package as installed.
        reinstall_options = ["--force-reinstall"] if unfinished_marker.exists() else []
        unfinished_marker.touch()
        pip_arguments = _redirect_read_only_build(pip_arguments, requirements_file.parent, build_directory)
        run_with_lock(python, *_PIP_INSTALL, *reinstall_options, *pip_arguments)
        # pip does not byte-compile an editable project, so PYTHONDONTWRITEBYTECODE would slow down every start.
        package_directory = requirements_file.with_name("mirex_submit")
        subprocess.run([python, "-I", "-m", "compileall", "-qq", package_directory], check=False)
        unfinished_marker.write_bytes(requirements)
        unfinished_marker.replace(ready_marker)


def _is_supported_python(python: Path) -> bool:
    return python.exists() and _can_run_code(python, "import sys; sys.exit(sys.version_info < (3, 11))")


def _can_run_code(python: Path, code: str) -> bool:
    return subprocess.run([python, "-I", "-c", code], capture_output=True, check=False).returncode == 0


def _clear_venv(venv: Path) -> None:
    """Remove the markers and the packages of a broken environment, and keep its lock file."""
    for marker in [*venv.glob("ready-*"), *venv.glob("unfinished-*")]:
        marker.unlink()
    for name in ("bin", "lib"):
        shutil.rmtree(venv / name, ignore_errors=True)


def _redirect_read_only_build(pip_arguments: Sequence[str], root: Path, build_directory: str) -> list[str]:
    """Return pip's arguments. setuptools writes to the source tree, so a read-only checkout is built from a copy."""
    if "--editable" not in pip_arguments or os.access(root, os.W_OK):
        return list(pip_arguments)
    Path(build_directory, "mirex_submit").mkdir()
    for name in _METADATA_FILES:
        shutil.copyfile(root / name, Path(build_directory, name))
    return [pip_arguments[-1].replace(str(root), build_directory, 1)]


def main() -> None:
    venv, requirements_file, component, *pip_arguments = sys.argv[1:]
    try:
        install_component(Path(venv).absolute(), Path(requirements_file), component, pip_arguments)
    except OSError as error:
        sys.exit(
            f"mirex-submit: cannot install into {venv}: {error.strerror}. Set MIREX_VENV to a new writable directory, "
            "or MIREX_PYTHON to a Python that has the dependencies."
        )
    except subprocess.CalledProcessError:
        sys.exit(f"mirex-submit: the installation into {venv} failed with the error above. The next call retries it.")
    except KeyboardInterrupt:
        sys.exit("mirex-submit: interrupted. The next call restarts the installation.")


if __name__ == "__main__":
    main()
