#!/usr/bin/env bash
# train_test.sh [options] [SCRATCH] TRAIN TEST OUT
self=$0
while [ -L "$self" ] && link=$(readlink -- "$self"); do
    [[ $link == /* ]] && self=$link || self=$(dirname -- "$self")/$link
done
# shellcheck source=bin/checkout.sh
. "$(dirname -- "$self")/checkout.sh" || exit 2
run train-test "$@"
