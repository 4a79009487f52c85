#!/bin/sh
# Fuzzes each named parser for SECONDS_EACH seconds. Copy what it finds into found/<parser>/, where a test replays it.
set -eu
cd "$(dirname "$0")"
command -v cargo-fuzz >/dev/null || cargo install cargo-fuzz --locked
# No sanitizer: the parsers have no unsafe code, and so the stable compiler will do.
cargo fuzz build --fuzz-dir . --sanitizer none --debug-assertions --codegen-units 16 parsers
fuzzer=$(ls target/*/release/parsers)
status=0
for parser in ${*:-records snapshots frames streams importers}; do
  corpus=target/corpus/$parser
  mkdir -p "$corpus" "target/artifacts/$parser"
  node seeds.mjs "$parser" "$corpus"
  TURNLOG_FUZZ=$parser TURNLOG_FUZZ_SEED=$corpus/seed "$fuzzer" "$corpus" -max_total_time="${SECONDS_EACH:-60}" \
    -max_len=12000 -timeout=20 -verbosity=0 -print_funcs=0 -print_final_stats=1 -artifact_prefix="target/artifacts/$parser/" || status=1
done
exit $status
