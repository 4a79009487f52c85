#!/bin/sh
# Installs what the stores are tested on into the user's cache folder, where tests/support/engines.mjs finds it.
# Chromium comes from the system. A test whose engine is missing says that it was skipped.
set -eu
cache=${XDG_CACHE_HOME:-$HOME/.cache}/turnlog
manifest=$(cd "$(dirname "$0")/../tests/support/engines" && pwd)

from_conda_forge() {
  # The mark tells a whole installation from one that was interrupted.
  [ -f "$cache/$1/installed" ] && return
  rm -rf "${cache:?}/$1"
  if command -v micromamba >/dev/null &&
    micromamba create --yes --quiet --prefix "$cache/$1" --override-channels --channel conda-forge "$2"; then
    touch "$cache/$1/installed"
  else
    rm -rf "${cache:?}/$1"
    echo "The tests that need $1 will be skipped. Put it on PATH, or install micromamba to have it fetched." >&2
  fi
}

mkdir -p "$cache/engines"
# node:sqlite and the binaries that better-sqlite3 ships need Node 22.
node -e 'require("node:sqlite")' 2>/dev/null || from_conda_forge node-22 nodejs=22
command -v initdb >/dev/null || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 ||
  from_conda_forge postgres postgresql

if ! cmp -s "$manifest/package-lock.json" "$cache/engines/installed"; then
  cp "$manifest/package.json" "$manifest/package-lock.json" "$cache/engines"
  (cd "$cache/engines" && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error)
  cp "$manifest/package-lock.json" "$cache/engines/installed"
fi
