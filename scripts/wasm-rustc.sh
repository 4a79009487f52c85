#!/bin/sh
# Prints the path of a rustc that can build for wasm32-unknown-unknown, and installs one if there is none.
# Use it as: RUSTC=$(sh scripts/wasm-rustc.sh) cargo build --target wasm32-unknown-unknown
set -eu
target=wasm32-unknown-unknown
version=1.96
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/turnlog/rust-$version

finish_with() {
  if libraries=$("$1" --print target-libdir --target $target 2>/dev/null) && [ -d "$libraries" ]; then
    echo "$("$1" --print sysroot)/bin/rustc"
    exit 0
  fi
}

finish_with "${RUSTC:-rustc}"
# The mark tells a whole installation from one that was interrupted.
if [ -f "$prefix/installed" ]; then finish_with "$prefix/bin/rustc"; fi

if command -v rustup >/dev/null && rustup target add $target >&2; then finish_with rustc; fi

if command -v micromamba >/dev/null; then
  echo "Installing Rust $version with $target from conda-forge into $prefix" >&2
  rm -rf "$prefix"
  mkdir -p "$(dirname "$prefix")"
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
    "rust=$version" "rust-std-$target=$version" >&2
  touch "$prefix/installed"
  finish_with "$prefix/bin/rustc"
fi

echo "No Rust toolchain here has the $target target. Run 'rustup target add $target', or install micromamba." >&2
exit 1
