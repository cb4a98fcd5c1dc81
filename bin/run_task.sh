#!/usr/bin/env bash
# run_task.sh composer|genre|latin|mood [LABELS] [options]
self=$0
while [ -L "$self" ] && link=$(readlink -- "$self"); do
    [[ $link == /* ]] && self=$link || self=$(dirname -- "$self")/$link
done
# shellcheck source=bin/checkout.sh
. "$(dirname -- "$self")/checkout.sh" || exit 2
run run-task "$@"
