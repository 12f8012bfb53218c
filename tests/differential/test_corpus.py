"""Each check of the corpus passes on the reference and fails on the variant `wrong`, as in plain pytest."""

import os
import re
from importlib.util import find_spec

import pytest

from tests.differential.harness import CORPUS, compare_with_pytest, read_corpus_file


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs os.fork")
@pytest.mark.parametrize("isolation", ["separate", "shared"])
@pytest.mark.parametrize("name", sorted(path.stem for path in CORPUS.glob("*.txt")))
def test_verdicts_equal_plain_pytest(name, isolation, make_course, tmp_path):
    for library in re.findall(r"^import (torch|jax|sklearn)\b", read_corpus_file(name)[0], re.MULTILINE):
        if find_spec(library) is None:
            pytest.skip(f"needs {library}")
    compare_with_pytest(name, isolation, make_course, tmp_path)
