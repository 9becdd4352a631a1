"""Records which statements and branches each test runs. PYTEST_DONT_REWRITE

The files that Poing names are compiled with probes, each of which sets a byte
of a shared map. No other file is slowed, and Python's trace function stays free
for the project's own coverage. Processes that a test starts share its map.
"""
import atexit
import marshal
import mmap
import os
import runpy
import sys
from _bisect import bisect_right
from importlib import machinery

FOLDER = os.path.dirname(__file__)
ROOT = os.environ["POING_ROOT"] + "/"
NAME = "__poing__"
BUSY = 0  # the byte that is set while a test runs

# Each line is a file's first byte in the map, the one past its last, and its path.
with open(FOLDER + "/probed", encoding="utf-8") as _list:
    FILES = {ROOT + path: (int(first), int(end)) for first, end, path in (line.rstrip("\n").split(" ", 2) for line in _list)}
STARTS = sorted((first, path) for path, (first, _) in FILES.items())
SIZE = max(end for _, end in FILES.values())


class Map(mmap.mmap):
    def __reduce__(self):  # cloudpickle takes along the globals that a function uses
        return attach, ({},)


class Recorder:
    def __init__(self):
        # Bound now, because tests replace such functions.
        self.open, self.close, self.write, self.truncate = os.open, os.close, os.write, os.ftruncate
        self.getpid, self.realpath, self.environ = os.getpid, os.path.realpath, os.environ
        self.namespaces, self.probed, self.owner, self.phase = [], set(), None, "loading"
        self.use(os.environ.get("POING_MAP", FOLDER + "/map"))

    def use(self, path):
        fd = self.open(path, os.O_RDWR | os.O_CREAT)
        self.truncate(fd, SIZE)
        self.map = Map(fd, SIZE)
        self.close(fd)
        for namespace in self.namespaces:
            namespace[NAME] = self.map

    def emit(self, **record):
        import json
        fd = self.open(FOLDER + "/hits", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        self.write(fd, (json.JSONEncoder().encode(record) + "\n").encode())
        self.close(fd)

    def flush(self, **record):
        """Reports and clears what has run since the last time."""
        at = self.map.find(b"\1", 1)
        if at > 0:
            record.update(hits={}, loads={})
        while at > 0:
            path = STARTS[bisect_right(STARTS, (at + 1,)) - 1][1]
            first, end = FILES[path]
            # A file's odd probes are those outside its functions.
            hit = self.scan(first, end)
            self.map[first:end] = bytes(end - first)
            record["hits"][path[len(ROOT):]] = [first + probe for probe in hit if not probe & 1]
            record["loads"][path[len(ROOT):]] = [first + probe for probe in hit if probe & 1]
            at = self.map.find(b"\1", end)
        if "hits" in record:
            self.emit(**record)

    def scan(self, first, end):
        flags, hit = self.map[first:end], []
        at = flags.find(1)
        while at >= 0:
            hit.append(at)
            at = flags.find(1, at + 1)
        return hit

    def claim(self):
        """Gives this process a map of its own, since other workers run other tests."""
        if self.owner != self.getpid() and not self.map[BUSY]:
            self.flush(phase=self.phase)
            self.owner, self.phase = self.getpid(), ""
            path = "%s/map%d" % (FOLDER, self.owner)
            self.use(path)
            self.environ["POING_MAP"] = path
            self.emit(working=True)

    def test(self, identify, run):
        """Runs a test. One that is within another, in any process, is part of that."""
        if self.map[BUSY]:
            return run()
        self.claim()
        self.flush()
        where, self.map[BUSY] = identify(), 2
        try:
            return run()
        finally:
            if self.owner == self.getpid():
                self.flush(phase="testing", **where)
                self.map[BUSY] = 0

    def finish(self):
        for module in list(sys.modules.values()):
            # A lazy module would load itself if it were asked.
            names = object.__getattribute__(module, "__dict__") if issubclass(type(module), type(sys)) else {}
            if isinstance(names.get("__file__"), str) and names["__file__"] in FILES and names["__file__"] not in self.probed:
                self.emit(path=names["__file__"][len(ROOT):], unmeasured=True)
        if self.owner == self.getpid():
            self.flush()

    def named(self, path):
        """Returns the path by which a file is listed, or None."""
        if os.path.basename(path) in BASENAMES:
            path = path if path in FILES else self.realpath(path)
            return path if path in FILES else None

    def compile(self, path, read):
        """Returns a file's code with probes, or None if it is to be loaded as it is."""
        listed = self.named(path)
        if not listed:
            return None
        try:
            source = read(path)
            kept = "%s/code%d-%s-%d" % (FOLDER, FILES[listed][0], sys.implementation.cache_tag, sys.flags.optimize)
            code = self.recall(kept, path, source)
            if not code:
                from poing_probes import instrument
                code, lines, parts = instrument(source, path, NAME, *FILES[listed])
                self.emit(path=listed[len(ROOT):], lines=lines, parts=parts)
                self.keep(kept, marshal.dumps((path, source, code)))
        except Exception:  # if the file is at fault, Python will say so
            self.emit(path=listed[len(ROOT):], unmeasured=True)
            return None
        self.probed.add(listed)
        return code

    def recall(self, kept, path, source):
        try:
            *same, code = marshal.loads(read(kept))
        except (OSError, EOFError, ValueError):  # absent, or still being written
            return None
        return code if same == [path, source] else None

    def keep(self, kept, data):
        fd = self.open(kept, os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
        self.write(fd, data)
        self.close(fd)


BASENAMES = {os.path.basename(path) for path in FILES}
recorder = Recorder()


def attach(namespace):
    """Is what a probed module calls first."""
    recorder.namespaces.append(namespace)
    return recorder.map


def read(path):
    return machinery.SourceFileLoader("", path).get_data(path)


def watch_unittest(unittest, wrap, identify):
    @wrap(unittest.TestCase, "run")
    def _(original, test, *args, **kwargs):
        return recorder.test(lambda: identify(test), lambda: original(test, *args, **kwargs))

    @wrap(unittest.TextTestResult, "startTestRun")
    def _(original, result):
        recorder.claim()
        return original(result)


def watch_pytest(runner, wrap):
    @wrap(runner, "runtestprotocol")
    def _(original, item, *args, **kwargs):
        file, _, name = item.nodeid.partition("::")
        root = str(getattr(item.config, "rootpath", None) or item.config.rootdir)
        return recorder.test(lambda: dict(file=os.path.join(root, file), name=name or file), lambda: original(item, *args, **kwargs))


def run_script(frame, event, _):
    """Runs the probed script in place of the one that Python compiled for itself."""
    if event != "call" or frame.f_globals.get("__name__") != "__main__":
        return
    sys.setprofile(None)
    code = recorder.compile(frame.f_code.co_filename, read)
    if not code:
        return
    try:
        sys.call_tracing(exec, (code, frame.f_globals))
    except Exception as error:
        sys.excepthook(type(error), error.with_traceback(error.__traceback__.tb_next), error.__traceback__)
        raise SystemExit(1)
    raise SystemExit


def install(wrap):
    loader = machinery.SourceFileLoader

    @wrap(loader, "get_code")
    def _(original, self, name):
        # A loader that rewrites source, as typeguard's does, is left to it.
        plain = type(self).source_to_code is loader.source_to_code
        return plain and recorder.compile(self.path, self.get_data) or original(self, name)

    runpy.compile = lambda source, path, *args, **kwargs: recorder.compile(path, read) or compile(source, path, *args, **kwargs)
    if recorder.named(sys.argv[0]):
        sys.setprofile(run_script)
    atexit.register(recorder.finish)
