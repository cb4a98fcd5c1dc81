# shellcheck shell=bash
# Sourced by the other scripts, to run this checkout's code in its own virtual environment.

root=$(CDPATH='' cd -P -- "${BASH_SOURCE[0]%/*}/.." && pwd)
# shellcheck source=mirex_submit/submission/environment.sh
. "$root/mirex_submit/submission/environment.sh"
export PYTHONPATH=$root${PYTHONPATH:+:$PYTHONPATH} MIREX_FIXTURES=${MIREX_FIXTURES:-$root/fixtures}

# install_checkout EXTRA [PIP_ARGUMENT...]
# Sets $python. EXTRA may be empty. The "compat" editable mode adds no import hook, so Python starts faster.
install_checkout() {
    prepare_environment "$root" "$root/setup.cfg" "${1:-core}" 3.11+ "${@:2}" \
        --config-settings editable_mode=compat --editable "$root${1:+[$1]}"
}

run_cli() {
    install_checkout ''
    exec "$python" -m mirex_submit "$@"
}
