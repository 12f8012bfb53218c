#!/bin/sh
# Installs the committed project from a wheel and from a git URL, each in a new environment outside the
# checkout, then starts a course and grades its sample class. Needs uv and git.
set -eu
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

check() {
    uv venv --quiet --python "${PYTHON:-python3}" "$1"
    uv pip install --quiet --python "$1/bin/python" "$2"
    "$1/bin/grader" init "$1-course"
    # A copy is graded as other people's code, so confinement must work from an installed package too.
    cp -R "$1-course/assignments/logreg/sample_class" "$1-class"
    "$1/bin/grader" grade logreg "$1-class" --course "$1-course" --out "$1-results"
    "$1/bin/python" - "$1-class" "$1-results" <<'PYTHON'
import json, sys
from pathlib import Path

results = [json.loads(path.read_bytes()) for path in Path(sys.argv[2], "results").glob("*.json")]
assert len(results) == len(list(Path(sys.argv[1]).iterdir())), "a submission has no result"
assert {result["status"] for result in results} == {"graded"}, "a result is held"
scores = [result["score"] for result in results]
assert min(scores) < max(scores) == 100, scores
PYTHON
    echo "From $1: ok"
}

git clone --quiet "$checkout" source
uv build --quiet --out-dir dist source  # Through the source distribution, so that is checked too.
check wheel dist/*.whl
check git "numgrade @ git+file://$checkout"
