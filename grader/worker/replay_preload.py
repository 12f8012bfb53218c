"""Imported by the fork server for `run: cells`, so that no submission's process fills these caches."""

import json

import numpy as np

from grader.loader.replay_cells import arrange_steps
from grader.loader.replay_program import get_cells, select_documents
from grader.loader.replay_stubs import install_nose
from grader.rpc import codec

_SAMPLE_NOTEBOOK = json.dumps({"cells": [{"cell_type": "code", "source": "x = 1", "metadata": {}}]}).encode()

for _document in select_documents({"a.ipynb": _SAMPLE_NOTEBOOK}, {"a.ipynb": ()}).values():
    arrange_steps((), get_cells(_document))
install_nose()
codec.decode(codec.encode(np.arange(2.0)))
str(np.linspace(0, 1, 3))  # numpy imports its printing code on first use.
