from hypothesis import given, settings
from hypothesis import strategies as st

from grader.gradebook.output_directory import make_file_stems

KEYS = st.text("aA./\\:_~ \0éßS", min_size=1, max_size=4) | st.sampled_from(
    ["CON", "nul.x", "é" * 300, "é" * 301]
)


@settings(derandomize=True, deadline=None)
@given(st.sets(KEYS, max_size=30))
def test_file_names_are_safe_and_never_collide(keys):
    stems = make_file_stems(keys).values()
    assert len({stem.casefold() for stem in stems}) == len(keys)
    for stem in stems:
        assert not set(stem) & set("/\\:\0") and not stem.startswith(".") and not stem.endswith((".", " "))
        assert len(stem.encode()) < 200 and stem.partition(".")[0].lower() not in ("con", "nul")


def test_an_ordinary_key_is_its_own_file_name():
    keys = ["4107", "Sample One", "sämple", "one@example.org"]
    assert list(make_file_stems(keys).values()) == keys
