#!/bin/sh
# Installs the named sets of Python packages, each into an environment of its own under .tools.
set -eu
cd "$(dirname "$0")/.."

for name in "$@"; do
  case $name in
  schemathesis) packages="schemathesis==4.32.5 openapi-python-client==0.29.1" ;;
  python-sdks) packages="anthropic==2.25.0 google-genai==3.12.0 openai==3.77.0" ;;
  cliffcompaction) packages="cliffcompaction==0.1.0" ;;
  *) echo "There is no set of packages named $name." >&2 && exit 2 ;;
  esac
  folder=.tools/$name
  # The mark tells a whole installation of these versions from an older or an interrupted one.
  [ "$(cat "$folder/installed" 2>/dev/null)" = "$packages" ] && continue
  rm -rf "$folder"
  python3 -m venv "$folder"
  # shellcheck disable=SC2086
  "$folder/bin/pip" install --quiet --disable-pip-version-check $packages
  echo "$packages" >"$folder/installed"
done
