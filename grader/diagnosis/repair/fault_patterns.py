"""Names a fault that the code and the failing tests show, when no small patch repairs the whole function.

Each message states a fact about the student's own code. The tests' errors only select among fixed messages.
"""

import ast
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from grader.diagnosis.repair.function_text import Edit, FunctionText, get_called_name
from grader.diagnosis.repair.line_ranking import TestTrace

_SHRINKING_METHODS = ("remove", "pop")
_BINDING_VERBS = ("missing", "takes", "got")  # After "f()", in the TypeError for arguments that do not fit.
_RANDOM_MODULES = ("random", "np.random", "numpy.random")
_IN_PLACE_METHODS = ("append", "extend", "insert", "remove", "reverse", "sort")


class Fault(NamedTuple):
    code: str
    line: int
    description: str


class FaultDetector:
    def __init__(
        self,
        index: int,
        function: FunctionText,
        traces: Sequence[TestTrace],
        defined_names: Collection[str],
        changes_failure: Callable[[Edit], bool],
    ) -> None:
        """`traces` are those of the submitted code, in which `function` has `index`.

        `defined_names` are those of the student's functions and methods.
        `changes_failure(edit)` returns whether `edit` changes the answer of a failing test.
        """
        self._function, self._changes_failure = function, changes_failure
        self._defined_names = defined_names
        failing = [trace for trace in traces if trace.has_failed]
        self._failing_lines = {
            line for t in failing for function_index, line in t.covered_lines if function_index == index
        }
        self._errors: dict[int, set[str]] = {}  # By the first line of the statement that raised them.
        for trace in failing:
            if trace.error_line and trace.error_line[0] == index:
                self._errors.setdefault(function.get_statement_line(trace.error_line[1]), set()).add(
                    trace.error
                )

    def iter_faults(self) -> Iterator[Fault]:
        for node in self._function.nodes:
            if isinstance(node, ast.expr | ast.stmt) and node.lineno in self._failing_lines:
                yield from self._explain_error(node)
        for node in self._function.nodes:
            if isinstance(node, ast.For | ast.While) and node.lineno in self._failing_lines:
                yield from self._inspect_loop(node)

    def find_random_draws(self) -> Iterator[Fault]:
        """Yield each draw of random numbers on which a wrong answer depends."""
        function = self._function
        for node in function.expressions:
            match node:
                case ast.Call(func=ast.Attribute(value=module, attr=name)) if (
                    node.lineno in self._failing_lines
                    and name != "seed"
                    and ast.unparse(module) in _RANDOM_MODULES
                ):
                    reseeded = f"({ast.unparse(module)}.seed(97), {function.get_text(node)})[1]"
                    if name in ("default_rng", "RandomState"):
                        reseeded = f"{ast.unparse(node.func)}(97)"
                    if self._changes_failure(function.replace_node(node, reseeded, 0, "")):
                        description = (
                            "your answer depends on these random numbers, but the task's answer has none"
                        )
                        yield Fault("random_answer", node.lineno, description)

    def _has_error(self, text: str, node: ast.expr | ast.stmt) -> bool:
        """Return whether the statement of `node` raised an error that mentions `text`."""
        errors = self._errors.get(self._function.get_statement_line(node.lineno), ())
        return any(text in error for error in errors)

    def _reaches_error(self, text: str, node: ast.expr) -> bool:
        """Return whether an error that mentions `text` came from `node`, or from its variable."""
        users = [node]
        match self._function.parents[node]:
            case ast.Assign(targets=[ast.Name(id=name)]):
                users += [n for n in self._function.expressions if isinstance(n, ast.Name) and n.id == name]
        return any(self._has_error(text, user) for user in users)

    def _explain_error(self, node: ast.expr | ast.stmt) -> Iterator[Fault]:
        function = self._function
        parent = function.parents[node]
        match node:
            case ast.Call(func=ast.Attribute(value=owner, attr=method)) if method in _IN_PLACE_METHODS:
                is_used = not isinstance(parent, ast.Expr) and not function.is_global(owner)
                is_list_method = method not in self._defined_names and not self._has_error(
                    f"'{method}'", node
                )
                if is_used and is_list_method and self._reaches_error("NoneType", node):
                    description = (
                        f"`{method}` changes the list in place and returns None, but its result is used"
                    )
                    yield Fault("in_place_result_used", node.lineno, description)
            case ast.Call(func=ast.Name(id=name)) if name in self._defined_names:
                expressions = function.expressions_by_line[function.get_statement_line(node.lineno)]
                is_only_call = sum(get_called_name(item).endswith(name) for item in expressions) == 1
                if is_only_call and any(
                    self._has_error(f"{name}() {verb} ", node) for verb in _BINDING_VERBS
                ):
                    description = f"the arguments of this call of `{name}` do not fit its parameters"
                    yield Fault("wrong_arguments", node.lineno, description)
            case ast.Attribute(attr=method) if (
                hasattr(list, method) and getattr(parent, "func", None) != node
            ):
                if self._reaches_error("builtin_function_or_method", node):
                    description = f"{function.quote_node(node)} is a method, but it is not called with `()`"
                    yield Fault("method_not_called", node.lineno, description)
            case ast.For(iter=values) if self._has_error("'int' object is not iterable", node):
                if get_called_name(values) == "len" or isinstance(values, ast.Name):
                    description = f"the loop runs over {function.quote_node(values)}, which is one number"
                    yield Fault("loop_over_number", node.lineno, description)
            case ast.AugAssign(op=ast.Add(), value=ast.Name() | ast.Subscript() as value):
                if self._has_error("object is not iterable", node):
                    description = (
                        f"`+=` extends a list by a sequence, but {function.quote_node(value)} is one item"
                    )
                    yield Fault("extended_by_item", node.lineno, description)
            case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Call(args=args) as call):
                is_plain_call = all(isinstance(argument, ast.Name) for argument in args)
                if is_plain_call and self._has_error(" unpack", node):
                    description = (
                        f"{function.quote_node(call.func)} does not return {len(targets)} values to unpack"
                    )
                    yield Fault("wrong_unpacking", node.lineno, description)
            case ast.Subscript(value=ast.Name(id=name)) if self._has_error("index out of range", node):
                yield from self._explain_index(node, name)

    def _explain_index(self, node: ast.Subscript, name: str) -> Iterator[Fault]:
        """Explain an IndexError in the statement of `node`, which indexes the variable `name`."""
        function, index = self._function, ast.unparse(node.slice)
        expressions = function.expressions_by_line.get(function.get_statement_line(node.lineno), [])
        subscripts = [item for item in expressions if isinstance(item, ast.Subscript)]
        if any(get_called_name(item) == "pop" for item in expressions) or (
            {ast.unparse(item.value) for item in (*subscripts, node)} != {name}
        ):
            return  # The error may be about another sequence.
        indices, quoted = {ast.unparse(item.slice) for item in (*subscripts, node)}, function.quote_node(node)
        loops = [item for item in self._iter_ancestors(node) if isinstance(item, ast.For)]
        for loop in loops:
            variable, values = ast.unparse(loop.target), ast.unparse(loop.iter)
            is_full_range = values in (f"range(len({name}))", f"range(0, len({name}))")
            is_rising_range = values.startswith("range(") and not values.endswith((", -1)", "+ 1)"))
            if indices == {variable} and values == name:
                description = f"{quoted} uses `{variable}` as an index, but it is an item of `{name}`"
                yield Fault("item_used_as_index", node.lineno, description)
            elif index == variable and is_rising_range and (removal := self._find_removal(loops[-1], name)):
                description = f"this shortens `{name}`, but the range of the loop around it stays as it was"
                yield Fault("stale_length", removal.lineno, description)
            elif index == f"{variable} + 1" and is_full_range and indices <= {index, variable}:
                description = f"{quoted} is past the end of `{name}` in the loop's last iteration"
                yield Fault("index_past_end", node.lineno, description)
        if index in ("0", "-1") and indices <= {"0", "-1"}:
            yield Fault("empty_sequence", node.lineno, f"{quoted} does not exist when `{name}` is empty")

    def _inspect_loop(self, loop: ast.For | ast.While) -> Iterator[Fault]:
        function = self._function
        if _always_exits(loop.body) and not any(isinstance(n, ast.Continue) for n in ast.walk(loop)):
            if loop.body[0].lineno in self._failing_lines:
                description = (
                    "this loop never reaches its second iteration, as every path through its body leaves it"
                )
                yield Fault("loop_exits_early", loop.lineno, description)
        elif isinstance(loop, ast.For) and isinstance(loop.iter, ast.Name):
            name = loop.iter.id
            removal = self._find_removal(loop, name)
            if removal and self._changes_failure(function.replace_node(loop.iter, f"list({name})", 0, "")):
                description = (
                    f"this removes an item from `{name}` while a loop runs over it, so the loop skips items"
                )
                yield Fault("changed_during_loop", removal.lineno, description)

    def _find_removal(self, loop: ast.For, name: str) -> ast.stmt | ast.expr | None:
        """Return a node in `loop` that a failing test ran, and that removes an item of `name`.

        Return None if `loop` also rebinds `name` or inserts into it, as it may then keep its length.
        """
        for node in ast.walk(loop):
            match node:
                case (
                    ast.Name(id=owner, ctx=ast.Store())
                    | ast.Attribute(value=ast.Name(id=owner), attr="append" | "extend" | "insert")
                ) if owner == name:
                    return None
        for node in ast.walk(loop):
            match node:
                case ast.Call(func=ast.Attribute(value=ast.Name(id=owner), attr=method)):
                    if owner == name and method in _SHRINKING_METHODS and node.lineno in self._failing_lines:
                        return node
                case ast.Delete(targets=[ast.Subscript(value=ast.Name(id=owner))]):
                    if owner == name and node.lineno in self._failing_lines:
                        return node
        return None

    def _iter_ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self._function.parents:
            node = self._function.parents[node]
            yield node


def find_unused_parameter(function: FunctionText, reference: FunctionText) -> Iterator[Fault]:
    """Yield a required parameter that `function` never reads, and that `reference` does."""
    required_count = len(reference.parameters) - len(reference.definition.args.defaults)
    if len(function.parameters) == len(reference.parameters):
        for name, expected_name in zip(
            function.parameters, reference.parameters[:required_count], strict=False
        ):
            if (
                name in function.unused_parameters
                and name != "self"
                and expected_name in reference.read_names
            ):
                yield Fault(
                    "unused_parameter", function.definition.lineno, f"the parameter `{name}` is never used"
                )


def _always_exits(block: Sequence[ast.stmt]) -> bool:
    """Return whether every path through `block` ends in `return` or `break`."""
    return any(
        isinstance(statement, ast.Return | ast.Break)
        or (
            isinstance(statement, ast.If)
            and _always_exits(statement.body)
            and _always_exits(statement.orelse)
        )
        for statement in block
    )
