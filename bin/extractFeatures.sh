#!/usr/bin/env bash
# extractFeatures.sh [-numThreads N] SCRATCH LIST
script_path=$0
while [ -L "$script_path" ] && link_target=$(readlink -- "$script_path"); do
    [[ $link_target == /* ]] && script_path=$link_target || script_path=$(dirname -- "$script_path")/$link_target
done
# shellcheck source=bin/checkout.sh
. "$(dirname -- "$script_path")/checkout.sh" || exit 2
run_cli extract "$@"
