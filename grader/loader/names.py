"""The global names that compiled code reads and binds.

Bytecode has Python's own scoping rules already applied, and is far quicker to search than a syntax tree.
"""

import re
from dataclasses import dataclass, field
from inspect import CO_OPTIMIZED
from opcode import EXTENDED_ARG, opmap
from types import CodeType

DYNAMIC_LOOKUP_NAMES = frozenset({"eval", "exec", "globals", "vars", "__import__", "import_module"})


def _compile_opcode_pattern(*names: str) -> re.Pattern[bytes]:
    return re.compile(b"[%s]" % re.escape(bytes(opmap[name] for name in names if name in opmap)))


_LOAD_GLOBAL, _STORE_GLOBAL, _STORE_NAME = opmap["LOAD_GLOBAL"], opmap["STORE_GLOBAL"], opmap["STORE_NAME"]
_NAME_OPCODES = _compile_opcode_pattern(
    "LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS", "STORE_GLOBAL", "STORE_NAME"
)
_STORE_OPCODES = _compile_opcode_pattern(
    "STORE_ATTR", "STORE_SUBSCR", "STORE_SLICE", "DELETE_ATTR", "DELETE_SUBSCR"
)
_NAMESPACE_OPCODES = _compile_opcode_pattern(
    "STORE_ATTR", "DELETE_ATTR", "STORE_GLOBAL", "DELETE_GLOBAL", "DELETE_NAME"
)
_CALL_OPCODES = _compile_opcode_pattern("CALL", "CALL_KW", "CALL_FUNCTION_EX")
_IMPORT_NAME = opmap["IMPORT_NAME"]


@dataclass(slots=True)
class NameUsage:
    immediate_reads: set[str] = field(default_factory=set)  # Read when the statement runs.
    deferred_reads: set[str] = field(default_factory=set)  # Read when a function that it defines is called.
    annotation_reads: set[str] = field(default_factory=set)
    binds: set[str] = field(default_factory=set)
    deferred_binds: set[str] = field(default_factory=set)  # Through `global`.
    mentions: set[str] = field(default_factory=set)  # Attributes and globals alike.
    methods: dict[str, "NameUsage"] = field(default_factory=dict)  # Not counted in the fields above.
    has_calls: bool = False  # When the statement runs.
    has_stores: bool = False  # Sets an attribute or an item.
    changes_namespaces: bool = False  # Sets or deletes an attribute, deletes a name, or uses `global`.
    has_imports: bool = False

    def list_scopes(self) -> list["NameUsage"]:
        return [self, *self.methods.values()]


def scan_names(statement: CodeType) -> NameUsage:
    """Return the NameUsage of `statement`: the code of a top-level statement or of a function."""
    usage = NameUsage()
    pending = [(statement, usage, bool(statement.co_flags & CO_OPTIMIZED))]
    while pending:
        code, names, deferred = pending.pop()
        _scan_code_object(code, names, deferred, is_top_level=code is statement)
        in_class = not deferred and code is not statement and not code.co_flags & CO_OPTIMIZED
        for nested_code in code.co_consts:
            if not isinstance(nested_code, CodeType):
                continue
            if nested_code.co_name == "__annotate__":
                usage.annotation_reads.update(nested_code.co_names)
                names.mentions.update(nested_code.co_names)
                continue
            is_anonymous = nested_code.co_name.startswith("<")
            is_function = nested_code.co_name == "<lambda>" or (
                not is_anonymous and nested_code.co_flags & CO_OPTIMIZED
            )
            if is_function and in_class and not is_anonymous:
                pending.append(
                    (nested_code, usage.methods.setdefault(nested_code.co_name, NameUsage()), True)
                )
            else:
                pending.append((nested_code, names, deferred or bool(is_function)))
    return usage


def _scan_code_object(code: CodeType, names: NameUsage, deferred: bool, is_top_level: bool) -> None:
    opcodes, arguments = code.co_code[::2], code.co_code[1::2]
    reads = names.deferred_reads if deferred else names.immediate_reads
    members = set()  # That a class body defines.
    for match in _NAME_OPCODES.finditer(opcodes):
        position = match.start()
        opcode, argument, shift = opcodes[position], arguments[position], 8
        while position and opcodes[position - 1] == EXTENDED_ARG:
            position -= 1
            argument |= arguments[position] << shift
            shift += 8
        name = code.co_names[argument >> 1 if opcode == _LOAD_GLOBAL else argument]
        if opcode == _STORE_GLOBAL:
            (names.deferred_binds if deferred else names.binds).add(name)
        elif opcode != _STORE_NAME:
            reads.add(name)
        elif is_top_level:
            names.binds.add(name)
        else:
            members.add(name)
    names.mentions.update(set(code.co_names) - (members - reads))
    names.has_calls |= not deferred and bool(_CALL_OPCODES.search(opcodes))
    names.has_stores |= bool(_STORE_OPCODES.search(opcodes))
    names.changes_namespaces |= bool(_NAMESPACE_OPCODES.search(opcodes))
    names.has_imports |= _IMPORT_NAME in opcodes
