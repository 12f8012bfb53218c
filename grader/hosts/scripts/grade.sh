#!/bin/sh
cd "$(dirname "$0")/.." || exit
mkdir -p results
sh tests/numgrade/run.sh "$PWD" > results/results.json
