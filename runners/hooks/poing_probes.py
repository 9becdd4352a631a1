"""Adds probes to a module's syntax tree. PYTEST_DONT_REWRITE"""
import ast
import re

SCOPES = ast.FunctionDef, ast.AsyncFunctionDef
# The children that may not be evaluated when their parent is.
BRANCHES = {
    ast.IfExp: ("body", "orelse"), ast.Lambda: ("body",), ast.DictComp: ("key", "value"),
    ast.ListComp: ("elt",), ast.SetComp: ("elt",), ast.GeneratorExp: ("elt",),
}
# Annotations may be kept as text, and an assertion's message is only for its failure.
UNTOUCHED = {"annotation", "returns", "msg", "type_params", "ctx", "op", "ops"}
# Such a function is compiled again from its bytecode, by a compiler that knows no probes.
COMPILED = re.compile(rb"^\s*(@.*(jit|vectorize|torch\.compile)\b|(from|import) numba)", re.M)


def instrument(source, path, name, first, end):
    """Returns the module's code, the probes of each line, from first up to end, and the columns of those within a line."""
    if COMPILED.search(source):
        raise ValueError("probes would break it")
    module = compile(source, path, "exec", ast.PyCF_ONLY_AST, dont_inherit=True)
    probes = Probes(source, name, first)
    start = 0
    while start < len(module.body) and (is_text(module.body[start]) or getattr(module.body[start], "module", "") == "__future__"):
        start += 1
    if start < len(module.body):
        attach = ast.parse("%s = __import__('sys').modules['poing_cover'].attach((lambda: 0).__globals__)" % name).body[0]
        for node in ast.walk(attach):
            ast.copy_location(node, module.body[start])
        module.body[start:] = [attach] + probes.block(module.body[start:], False)[0]
    if max(probes.next) > end:
        raise ValueError("it has more probes than room")
    return compile(module, path, "exec", dont_inherit=True), {line: sorted(own) for line, own in probes.lines.items()}, probes.parts


def is_text(stmt):
    """Tells a docstring, or the ... that stands for no body."""
    return type(stmt) is ast.Expr and type(stmt.value) is ast.Constant


class Probes:
    def __init__(self, source, name, first):
        self.text, self.name, self.lines, self.parts = source.splitlines(), name, {}, {}
        self.next = [first + 1, first]  # outside functions, and inside

    def new(self, inside):
        self.next[inside] += 2
        return self.next[inside] - 2

    def own(self, probe, first, last):
        for line in range(first, last + 1):
            self.lines.setdefault(line, set()).add(probe)

    def block(self, body, inside):
        """Returns statements with a probe before each, and the first probe."""
        probed, entry = [], None
        for stmt in body:
            if not is_text(stmt) and type(stmt) not in (ast.Global, ast.Nonlocal):
                probe = self.new(inside)
                entry = entry or probe
                line = min([stmt.lineno] + [d.lineno for d in getattr(stmt, "decorator_list", ())])
                at = dict(lineno=line, end_lineno=line, col_offset=0, end_col_offset=0)
                index = ast.Constant(probe, **at)
                target = ast.Subscript(ast.Name(self.name, ast.Load(), **at), index if hasattr(ast, "unparse") else ast.Index(index), ast.Store(), **at)
                probed.append(ast.Assign([target], ast.Constant(1, **at), **at))
                self.statement(stmt, probe, inside)
            probed.append(stmt)
        return probed, entry

    def statement(self, stmt, probe, inside):
        self.own(probe, stmt.lineno, stmt.lineno)
        if type(stmt) is ast.If and "TYPE_CHECKING" in (getattr(stmt.test, "id", ""), getattr(stmt.test, "attr", "")):
            stmt.orelse = self.block(stmt.orelse, inside)[0]
            return
        simple = True
        for field, value in ast.iter_fields(stmt):
            if field in ("body", "orelse", "finalbody"):
                simple = False
                block, entry = self.block(value, inside or type(stmt) in SCOPES)
                setattr(stmt, field, block)
                if entry and type(stmt) in SCOPES:  # a signature has run once the function is called
                    self.own(entry, stmt.lineno, max([stmt.lineno] + [arg.end_lineno for arg in ast.walk(stmt.args) if type(arg) is ast.arg]))
            elif field in ("handlers", "cases"):
                simple = False
                for clause in value:
                    head = getattr(clause, "pattern", None) or clause.type or clause
                    clause.body, entry = self.block(clause.body, inside)
                    self.own(entry or probe, head.lineno, head.lineno if head is clause else head.end_lineno)
            elif field not in UNTOUCHED:
                self.expression(value, probe, inside)
        if type(stmt) is ast.ClassDef:  # a metaclass is not to be asked for our name
            stmt.body.insert(is_text(stmt.body[0]), ast.copy_location(ast.Global([self.name]), stmt))
        for line in range(stmt.lineno + 1, stmt.end_lineno + 1) if simple else ():
            if line not in self.lines and self.text[line - 1].lstrip()[:1] not in b"#":
                self.own(probe, line, line)

    def expression(self, node, probe, inside):
        kind = type(node)
        if kind is list:
            for item in node:
                self.expression(item, probe, inside)
            return
        if not isinstance(node, ast.AST):
            return
        if hasattr(node, "lineno"):
            self.own(probe, node.lineno, node.end_lineno if kind in (ast.Constant, ast.JoinedStr) else node.lineno)
        if kind is ast.BoolOp:
            self.expression(node.values[0], probe, inside)
            node.values[1:] = [self.branch(value, inside) for value in node.values[1:]]
        elif kind not in (ast.Name, ast.Constant):
            for field, value in ast.iter_fields(node):
                if field == "generators":  # only the first iterable is sure to be reached
                    self.expression([value[0].target, value[0].iter], probe, inside)
                    for clause in value:
                        if clause is not value[0]:
                            clause.iter = self.branch(clause.iter, inside)
                        clause.ifs = [self.branch(test, inside) for test in clause.ifs]
                elif field in BRANCHES.get(kind, ()) and type(value) is not ast.Starred:
                    setattr(node, field, self.branch(value, inside or kind is ast.Lambda))
                elif field not in UNTOUCHED:
                    self.expression(value, probe, inside)

    def branch(self, node, inside):
        """Returns an expression that hits a new probe and then has node's value."""
        probe = self.new(inside)
        if node.lineno == node.end_lineno:
            self.parts[probe] = {"line": node.lineno, "from": node.col_offset, "to": node.end_col_offset}
        self.expression(node, probe, inside)
        at = {name: getattr(node, name) for name in node._attributes}
        setter = ast.Attribute(ast.Name(self.name, ast.Load(), **at), "__setitem__", ast.Load(), **at)
        return ast.BoolOp(ast.Or(), [ast.Call(setter, [ast.Constant(probe, **at), ast.Constant(1, **at)], [], **at), node], **at)
