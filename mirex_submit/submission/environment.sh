# shellcheck shell=bash
# Finds or builds the Python environment of a checkout or a submission. Must run on bash 3.2, as macOS ships it.

# Prevents imports from the working directory, in worker processes too.
export PYTHONSAFEPATH=1

exit_with_error() {
    printf '%s\n' "mirex-submit: $1" >&2
    exit 2
}

# prepare_environment ROOT REQUIREMENTS_FILE COMPONENT PYTHON_VERSION PIP_ARGUMENT...
# Sets $python. COMPONENT is reinstalled when REQUIREMENTS_FILE changes. PYTHON_VERSION is a minimum ("3.11+") or exact.
prepare_environment() {
    local root=$1 requirements_file=$2 component=$3 python_version=$4
    if [ -n "${MIREX_PYTHON:-}" ]; then
        python=$MIREX_PYTHON
        command -v "$python" >/dev/null ||
            exit_with_error "MIREX_PYTHON is '$python', which is not executable. Correct or unset it."
        return
    fi
    local venv=${MIREX_VENV:-$root/.venv} required='' installed=''
    python=$venv/bin/python
    IFS= read -r -d '' required <"$requirements_file" || true
    if [ -f "$venv/ready-$component" ]; then IFS= read -r -d '' installed <"$venv/ready-$component" || true; fi
    if [ "$installed" != "$required" ] || [ ! -x "$python" ]; then
        find_python "$python_version"
        "$base_python" -I "${BASH_SOURCE[0]%/*}/install.py" "$venv" "$requirements_file" "$component" "${@:5}" \
            </dev/null >&2 || exit 2
    fi
}

# find_python PYTHON_VERSION
# Sets $base_python. The newest Python is tried last, because numba supports a release some months after it.
find_python() {
    local version=${1%+} comparison='=='
    if [ "$version" != "$1" ]; then comparison='>='; fi
    local version_check="import sys; sys.exit(not sys.version_info[:2] $comparison (${version/./,}))"
    for base_python in python3 python3.13 python3.12 python3.11 "python$version" python3.14 python; do
        if "$base_python" -I -c "$version_check" 2>/dev/null; then return; fi
    done
    exit_with_error "Python $1 was not found on PATH. Install it with its venv module, or set MIREX_PYTHON."
}
