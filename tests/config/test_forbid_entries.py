from grader.config.forbid_entries import validate_entry


def test_entries_that_match_nothing_are_refused():
    invalid = ["SciPy", "np.sort", "numpy.linalg.slove", "sort", ".srot", "sorted()", "loop", "list.sort", ""]
    assert all(map(validate_entry, invalid))
    assert not any(
        map(validate_entry, ["torch.nn", "numpy.linalg.solve", "sorted", ".fromkeys", "loops", "heapq"])
    )
