#!/bin/sh
# Installs llama.cpp and a model of 135 million parameters (1.5 GB in all) into the user's cache folder.
set -eu
converter=$(cd "$(dirname "$0")/../../shared/local-model" && pwd)/to_gguf.py
folder=${XDG_CACHE_HOME:-$HOME/.cache}/turnlog/local-model
[ -f "$folder/installed" ] && exit

rm -rf "$folder"
mkdir -p "$folder"
cd "$folder"
micromamba create --yes --quiet --prefix "$folder/llama" --override-channels --channel conda-forge llama.cpp
python3 -m venv converter
converter/bin/pip install --quiet gguf huggingface_hub
converter/bin/hf download HuggingFaceTB/SmolLM2-135M-Instruct \
  config.json tokenizer.json tokenizer_config.json model.safetensors --local-dir weights
converter/bin/python "$converter" weights model.gguf
rm -rf converter weights
touch installed
