#!/usr/bin/env bash
# {{ script.name }} [-numThreads N] {{ script.positionals | join(" ") }}
script_path=$0
while [ -L "$script_path" ] && link_target=$(readlink -- "$script_path"); do
    [[ $link_target == /* ]] && script_path=$link_target || script_path=$(dirname -- "$script_path")/$link_target
done
root=$(CDPATH='' cd -P -- "$(dirname -- "$script_path")" && pwd)
. "$root/setup/environment.sh" || exit 2
prepare_environment "$root" "$root/requirements.txt" submission {{ python_version }} \
    --no-index --find-links "$root/wheels" --requirement "$root/requirements.txt"
exec "$python" -m mirex_submit {{ command }} "$@"
