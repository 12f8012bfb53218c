# Sourced by .ci/run: the further Python environments that tests need, under $scratch.

export NUMGRADE_TEST_OPEN_EDX="$scratch/open-edx/bin/python"
export NUMGRADE_TEST_COLAB="$scratch/colab/bin/python"
export NUMGRADE_TEST_OTHER_GRADERS="$scratch/other-graders/bin/python"

create_test_environments() {
    # Open edX's LTI consumer is under the AGPL and brings Django, so it has an environment of its own.
    python3 -m venv --without-pip "$scratch/open-edx"
    uv pip install --quiet --python "$NUMGRADE_TEST_OPEN_EDX" cryptography lti-consumer-xblock==11.5.1

    # Google Colab's Python, with its versions of the libraries that a handout uses. It has no msgspec.
    if command -v micromamba >/dev/null; then
        micromamba create --quiet --yes --prefix "$scratch/colab" -c conda-forge python=3.13 pip
    else
        uv python install --quiet --no-bin --install-dir "$scratch/pythons" 3.13
        cp -RL "$scratch"/pythons/cpython-3.13.* "$scratch/colab"
        rm -f "$scratch/colab/lib/python3.13/EXTERNALLY-MANAGED"
    fi
    uv pip install --quiet --compile-bytecode --python "$NUMGRADE_TEST_COLAB" \
        numpy==2.1.3 'pytest==8.4.*' charset-normalizer jinja2 psutil pygments pillow

    # The graders that `grader import` converts from. Tests compare marks with theirs.
    python3 -m venv --without-pip "$scratch/other-graders"
    uv pip install --quiet --compile-bytecode --python "$NUMGRADE_TEST_OTHER_GRADERS" \
        gradescope-utils ipykernel nbgrader numpy otter-grader
}
