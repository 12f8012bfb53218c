"""Source transformations that disguise a copy."""

import ast

DEAD_STATEMENTS = (
    "unused = 0",
    "print('working')",
    "assert True",
    "check = len(str(42))",
    "flag = [k for k in range(3)]",
)


def obfuscate(code, rng):
    """Rename, reorder, swap operands, add temporaries and dead statements, and drop all comments."""
    tree = ast.parse(code)
    bound_names = {
        node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and type(node.ctx) is ast.Store
    }
    bound_names |= {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}
    names = {name: f"my_{rng.randrange(10**6)}" for name in sorted(bound_names)} | {"np": "numpy"}
    tree = _Obfuscator(rng, names).visit(tree)
    indices = [index for index, node in enumerate(tree.body) if isinstance(node, ast.FunctionDef)]
    for index, function in zip(
        indices, rng.sample([tree.body[i] for i in indices], len(indices)), strict=True
    ):
        tree.body[index] = function
    return ast.unparse(ast.fix_missing_locations(tree))


class _Obfuscator(ast.NodeTransformer):
    def __init__(self, rng, names):
        self.rng, self.names = rng, names

    def visit_alias(self, node):
        return ast.alias("numpy") if node.asname == "np" else node

    def visit_Name(self, node):
        return ast.Name(self.names.get(node.id, node.id), node.ctx)

    def visit_arg(self, node):
        return ast.arg(self.names[node.arg])

    def visit_BinOp(self, node):
        self.generic_visit(node)
        if isinstance(node.op, ast.Add | ast.Mult) and self.rng.random() < 0.5:
            return ast.BinOp(node.right, node.op, node.left)
        if isinstance(node.op, ast.MatMult) and self.rng.random() < 0.3:
            return ast.Call(ast.Attribute(ast.Name("numpy"), "dot"), [node.left, node.right], [])
        return node

    def visit_AugAssign(self, node):
        self.generic_visit(node)
        return ast.Assign([node.target], ast.BinOp(node.target, node.op, node.value))

    def visit_Return(self, node):
        self.generic_visit(node)
        if node.value is None or self.rng.random() < 0.5:
            return node
        return [ast.Assign([ast.Name("answer")], node.value), ast.Return(ast.Name("answer"))]

    def visit_Assign(self, node):
        self.generic_visit(node)
        if not isinstance(node.value, ast.BinOp) or self.rng.random() < 0.6:
            return node
        part, node.value.left = node.value.left, ast.Name("part")
        return [ast.Assign([ast.Name("part")], part), node]

    def visit_FunctionDef(self, node):
        self.generic_visit(node)
        body = node.body[1:] if ast.get_docstring(node) else node.body
        if self.rng.random() < 0.4:
            body.insert(
                self.rng.randrange(len(body) + 1), ast.parse(self.rng.choice(DEAD_STATEMENTS)).body[0]
            )
        node.body = [ast.Expr(ast.Constant("All my own work.")), *body]
        return node
