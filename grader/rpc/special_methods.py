"""The special methods that a proxy forwards. `__add__` is the operation "add"."""

_ARITHMETIC = "add sub mul truediv floordiv mod matmul pow divmod and or xor lshift rshift".split()  # noqa: SIM905
COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
# These return NotImplemented for an operand that they do not support.
BINARY_OPERATORS = (
    *COMPARISONS,
    *(prefix + name for name in _ARITHMETIC for prefix in ("", "r", "i") if prefix + name != "idivmod"),
)
SPECIAL_METHODS = (
    *BINARY_OPERATORS,
    *("call", "bool", "hash", "repr", "str", "format", "bytes", "fspath", "array"),
    *("len", "contains", "getitem", "setitem", "delitem", "missing", "iter", "next", "reversed"),
    *("int", "float", "complex", "index", "round", "trunc", "floor", "ceil", "abs", "neg", "pos", "invert"),
    *("enter", "exit", "await", "aiter", "anext", "aenter", "aexit", "get", "set", "delete", "set_name"),
)
# "get" and "set" act on attributes, so the descriptor protocol has other names.
OPERATION_BY_METHOD = {
    f"__{name}__": f"descriptor_{name}" if name in ("get", "set", "delete") else name
    for name in SPECIAL_METHODS
}
SKLEARN_ATTRIBUTES = frozenset({"__sklearn_clone__", "__sklearn_tags__", "__sklearn_is_fitted__"})
# No other special attribute crosses: numpy, for one, would follow a pointer in `__array_interface__`.
SPECIAL_ATTRIBUTES = SKLEARN_ATTRIBUTES | frozenset(
    f"__{name}__"
    for name in """name qualname module doc dict slots annotations init post_init wrapped code defaults
        kwdefaults closure func self members match_args abstractmethods isabstractmethod dataclass_fields
        dataclass_params all file version array_priority length_hint""".split()  # noqa: SIM905
)


def is_special_name(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")
