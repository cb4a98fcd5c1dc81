#!/usr/bin/env bash
# test.sh [pytest options]: lint, types, imports and tests
script_path=$0
while [ -L "$script_path" ] && link_target=$(readlink -- "$script_path"); do
    [[ $link_target == /* ]] && script_path=$link_target || script_path=$(dirname -- "$script_path")/$link_target
done
# shellcheck source=bin/checkout.sh
. "$(dirname -- "$script_path")/checkout.sh" || exit 2
set -e
install_checkout test
cd "$root"
"$python" -m ruff check .
"$python" -m ruff format --check .
"$python" -m mypy
"$python" -c "from importlinter.cli import lint_imports_command as main; main()"
"$python" -m pytest -n 2 "$@"
