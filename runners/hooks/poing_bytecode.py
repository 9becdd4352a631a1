"""Keeps a project's compiled code, so that each run need not compile it anew. PYTEST_DONT_REWRITE

Code is found by its path and content, so it cannot be stale. Run as a program, this
file compiles the working folder into the installation.
"""
import marshal
import os
import sys
from importlib import machinery
from importlib.util import source_hash
from _io import FileIO  # tests replace open

INSTALLED = os.path.join(sys.prefix, "poing-bytecode")
FILL_SECONDS = 15


class Store:
    def __init__(self, folder):
        os.makedirs(folder, exist_ok=True)
        self.folder = folder

    def get(self, path, source, kind, make):
        kept = "%s/%s-%s-%d" % (self.folder, source_hash(os.fsencode(path) + b"\0" + source).hex(), kind, sys.flags.optimize)
        try:
            with FileIO(kept) as file:
                return marshal.loads(file.read())
        except (OSError, EOFError, ValueError):  # absent, or still being written
            pass
        code = make()
        try:
            with FileIO(kept, "w") as file:
                file.write(marshal.dumps(code))
        except OSError:
            pass
        return code

    def serve_imports(self, own):
        original = machinery.SourceFileLoader.source_to_code

        def source_to_code(loader, data, path, *args, **kwargs):
            if args or kwargs or not isinstance(data, bytes) or not own(str(path)):
                return original(loader, data, path, *args, **kwargs)
            return self.get(path, data, "plain", lambda: original(loader, data, path))
        machinery.SourceFileLoader.source_to_code = source_to_code

    def serve_pytest(self, own, rewrite):
        """pytest compiles tests by itself, after it has rewritten their assertions."""
        original, kind = getattr(rewrite, "_rewrite_test", None), "pytest" + sys.modules["_pytest"].__version__

        def rewrite_test(path, config):
            # Before version 5 the parameters are the other way round.
            if not isinstance(path, os.PathLike) or not own(str(path)):
                return original(path, config)
            # The first result, which differs by version, serves only pytest's own cache.
            if config and (not sys.dont_write_bytecode or config.getini("enable_assertion_pass_hook")):
                return original(path, config)
            with FileIO(path) as file:
                return None, self.get(path, file.read(), kind, lambda: original(path, config)[1])
        rewrite._rewrite_test = rewrite_test


def fill(top):
    import pathlib, time, warnings
    end, store = time.monotonic() + FILL_SECONDS, Store(INSTALLED)
    warnings.simplefilter("error")  # a file that warns is left to the tests, which may mind
    store.serve_imports(bool)
    try:
        from _pytest.assertion import rewrite
        store.serve_pytest(bool, rewrite)
    except Exception:
        rewrite = None
    paths = []
    for folder, folders, files in os.walk(top):
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in ("node_modules", "venv", "docs", "examples"))
        paths += [os.path.join(folder, name) for name in sorted(files) if name.endswith(".py")]
    shares = min(os.cpu_count() or 1, 8)
    share = next((n for n in range(1, shares) if os.fork() == 0), 0)
    # Every run needs the sources, and only some runs a given test.
    for path in sorted(paths, key=is_test)[share::shares]:
        if time.monotonic() > end:
            break
        try:
            if rewrite and is_test(path):
                rewrite._rewrite_test(pathlib.Path(path), None)
            else:
                loader = machinery.SourceFileLoader("", path)
                loader.source_to_code(loader.get_data(path), path)
        except Exception:
            pass
    for _ in range(shares - 1 if share == 0 else 0):
        os.wait()


def is_test(path):
    name = os.path.basename(path)
    return name.startswith("test_") or name.endswith("_test.py") or name == "conftest.py"


if __name__ == "__main__":
    fill(os.getcwd())
