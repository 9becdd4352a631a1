"""Reports the results of unittest and pytest to Poing. PYTEST_DONT_REWRITE

Python loads this file at start-up from PYTHONPATH, so it works however the
tests are started. It does nothing until one of the two runners is imported.
"""
import os
import sys
import time
from importlib import machinery
from os.path import abspath

EVENTS = os.environ.get("POING_EVENTS")
ROOT = os.environ.get("POING_ROOT", "") + "/"
USERS_PLUGINS = os.environ.get("PYTEST_PLUGINS")
ONLY = set(filter(None, os.environ.get("POING_ONLY", "").split("\n")))
STOP_AFTER, BEGAN = float(os.environ.get("POING_STOP_AFTER") or 0), time.monotonic()
PYTEST_RUNS = []  # importing pytest, as some libraries do, does not make it the runner
TESTS = {}  # the names of the only tests to run, by file
if EVENTS and os.environ.get("POING_TESTS"):
    with open(os.environ["POING_TESTS"], encoding="utf-8") as _list:
        for _file, _, _name in (line.rstrip("\n").partition("\t") for line in _list):
            TESTS.setdefault(_file, set()).add(_name.replace("::", "."))


def wanted(file, name):
    return file not in TESTS or name.partition("[")[0].replace("::", ".") in TESTS[file]


class Turns:
    """Shares the time among the files, so that a slow one does not keep the others from running."""
    def __init__(self):
        self.clock, self.began = time.monotonic, {}  # bound now, because tests freeze the time

    def over(self, file):
        now = self.clock()
        end = max(BEGAN + STOP_AFTER, self.began.setdefault(None, now) + STOP_AFTER / 8)  # the set-up may have been long
        return now > end or now - self.began.setdefault(file, now) > 4 * STOP_AFTER / max(len(ONLY), 1)


def own(path):
    return path.startswith(ROOT) and "/site-packages/" not in path


def wrap(owner, name):
    """Replaces owner.name by the decorated function, which gets the original first."""
    def decorate(function):
        original = getattr(owner, name)
        setattr(owner, name, lambda *args, **kwargs: function(original, *args, **kwargs))
    return decorate


class Reporter:
    def __init__(self):
        # Bound now, because tests replace such functions.
        import json, linecache, re, signal, traceback
        self.dumps, self.write, self.getpid = json.JSONEncoder().encode, os.write, os.getpid
        self.getline, self.signal, self.traceback = linecache.getline, signal, traceback
        self.expected_first = re.compile(r"""assert(Equal\(|\s)\s*(expected\w*|want\w*|-?[\d.]+|True|False|None|"[^"]*"|'[^']*'|\[[^\]]*\])\s*(,|==)""")
        self.pid, self.fd = os.getpid(), os.open(EVENTS, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        self.test = None

    def emit(self, event, **fields):
        if self.getpid() == self.pid:
            self.write(self.fd, (self.dumps(dict(fields, event=event)) + "\n").encode())

    def begin(self):
        os.environ.pop("POING_EVENTS", None)  # a runner that a test starts is not ours
        self.emit("begin")
        try:
            self.signal.signal(self.signal.SIGVTALRM, self.sample)
            self.sampling = True
        except ValueError:  # not the main thread
            self.sampling = False

    def start(self, **test):
        self.test = test
        self.emit("start", **test)
        if self.sampling:
            self.signal.setitimer(self.signal.ITIMER_VIRTUAL, 0.2, 2)

    def stop(self):
        self.test = None
        if self.sampling:
            self.signal.setitimer(self.signal.ITIMER_VIRTUAL, 0)

    def sample(self, _, frame):
        """Notes where a busy test is, in case it never ends."""
        try:
            if self.test:
                self.emit("at", frames=self.frames(self.traceback.walk_stack(frame)), **self.test)
        except RecursionError:  # the test is at the limit already
            pass

    def frames(self, calls):
        places = dict.fromkeys((f.f_code.co_filename, line or 0, f.f_code.co_name) for f, line in calls)
        found = [dict(path=abspath(p), line=line, function=name) for p, line, name in places if p[:1] != "<"]
        return [frame for frame in found if own(frame["path"])][:50]

    def describe(self, error, tb, compared=None):
        calls = list(self.traceback.walk_tb(tb))
        frames = self.frames(reversed(calls))
        lines = list(self.traceback.TracebackException(type(error), error, tb, limit=0).format_exception_only())
        message = "".join(lines)[:4000]
        source = ["%s:%d: %s\n" % (f["path"], f["line"], self.getline(f["path"], f["line"]).strip()) for f in frames[:6]]
        failure = dict(message=message, frames=frames, trace="".join(reversed(source)) + message)
        if isinstance(error, SyntaxError) and error.filename and own(abspath(error.filename)):
            path, line = abspath(error.filename), error.lineno or 0
            before = (error.text or "")[:max((error.offset or 1) - 1, 0)]
            failure.update(message=lines[-1], frames=[dict(path=path, line=line)] + frames)
            failure["place"] = dict(file=path, line=line, column=len(before.encode("utf-8", "replace")) + 1)
        for frame, _ in calls:
            if frame.f_code.co_name == "assertEqual" and "__unittest" in frame.f_globals and "first" in frame.f_locals:
                compared = frame.f_locals["first"], frame.f_locals["second"]
        if compared and isinstance(error, AssertionError):
            if source and self.expected_first.search(source[0]):
                compared = compared[::-1]
            try:
                failure.update(actual=repr(compared[0])[:400], expected=repr(compared[1])[:400])
            except Exception:
                pass
        return failure

    def load_error(self, error, tb, file=""):
        failure = self.describe(error, tb)
        self.emit("error", **{"file": file, **failure, **failure.get("place", {})})


def identify(test):
    if hasattr(test, "_dt_test"):
        return dict(file=test._dt_test.filename or "", name=test.id())
    module = type(test).__module__
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    return dict(file=abspath(file), name=test.id().replace(module + ".", "", 1))


def watch_unittest(unittest):
    if "_pytest" in sys.modules:
        return
    if ONLY or not machinery.PathFinder.find_spec("tblib"):
        # Django's parallel runner crashes at a failure that it cannot pickle, and without tblib that is any.
        os.environ.setdefault("DJANGO_TEST_PROCESSES", "1")
    reporter, Result = Reporter(), unittest.TextTestResult
    state = dict(result=None, end=None, unloadable=set(), count=0)

    def ours(result, test):
        return result is state["result"] and not PYTEST_RUNS and type(test).__name__ != "_FailedTest"

    @wrap(unittest.loader, "_make_failed_import_test")
    def _(original, name, *args):
        if state["result"] is None and not PYTEST_RUNS:
            state["unloadable"].add(name)
            reporter.load_error(*sys.exc_info()[1:])
        return original(name, *args)

    @wrap(unittest.TestLoader, "_match_path")
    def _(original, loader, name, path, pattern):
        return original(loader, name, path, pattern) and (not ONLY or state["result"] or abspath(path) in ONLY)

    @wrap(unittest.TestLoader, "getTestCaseNames")
    def _(original, loader, case):
        names = original(loader, case)
        if not TESTS or state["result"]:
            return names
        file = abspath(getattr(sys.modules.get(case.__module__), "__file__", None) or "")
        return [name for name in names if wanted(file, case.__qualname__ + "." + name)]

    if STOP_AFTER:
        turns = Turns()

        @wrap(unittest.BaseTestSuite, "__iter__")
        def _(original, suite):
            for test in original(suite):
                running = state["result"] and not reporter.test and isinstance(test, unittest.TestCase)
                if not running or not turns.over(type(test).__module__):
                    yield test

    @wrap(unittest.TextTestRunner, "run")
    def _(original, runner, test):
        if state["result"] is None and isinstance(test, unittest.BaseTestSuite):
            state["count"] = test.countTestCases()
        return original(runner, test)

    @wrap(Result, "startTestRun")
    def _(original, result):
        if state["result"] is None and not PYTEST_RUNS:
            state["result"], result.failfast = result, False
            reporter.begin()
            reporter.emit("plan", count=0 if STOP_AFTER else state["count"])
            state["handling"] = sys.exc_info()[1]
        return original(result)

    @wrap(Result, "stopTestRun")
    def _(original, result):
        if result is state["result"]:
            state["result"], raised = None, sys.exc_info()[1]
            if result.shouldStop or raised not in (None, state["handling"]):
                reporter.emit("stopped", message="unittest was stopped" + (" by " + type(raised).__name__ if raised else ""))
            reporter.emit("done")
        return original(result)

    @wrap(Result, "startTest")
    def _(original, result, test):
        if ours(result, test):
            state["end"] = None
            code = getattr(getattr(test, getattr(test, "_testMethodName", ""), None), "__code__", None)
            where = identify(test)
            reporter.start(line=code.co_firstlineno if code and code.co_filename == where["file"] else 0, **where)
        return original(result, test)

    @wrap(Result, "stopTest")
    def _(original, result, test):
        if ours(result, test):
            if state["end"]:
                reporter.emit("end", **state["end"], **identify(test))
            reporter.stop()
        return original(result, test)

    def note(result, test, outcome, error=None):
        if result is not state["result"]:
            return
        failure = reporter.describe(*error[1:]) if error else {}
        if type(test).__name__ == "_FailedTest":
            if test._testMethodName not in state["unloadable"]:
                reporter.emit("error", message=str(error[1]).strip().split("\n")[-1], trace=str(error[1]))
        elif not isinstance(test, unittest.TestCase):  # setUpClass and the like
            if error:
                reporter.emit("error", fixture=True, **failure)
        elif reporter.test is None:
            reporter.emit("end", outcome=outcome, **failure, **identify(test))
        elif state["end"] and outcome == "skipped" and type(test).__name__ == "_SubTest":
            pass  # it does not hide the subtests that passed
        elif not state["end"] or state["end"]["outcome"] != "failed":
            state["end"] = dict(failure, outcome=outcome)

    def follow(method, outcome):
        @wrap(Result, method)
        def _(original, result, test, *args):
            error = args[-1] if args and outcome == "failed" else None
            note(result, test, "passed" if method == "addSubTest" and not error else outcome, error)
            return original(result, test, *args)

    follow("addSuccess", "passed")
    for method in "addSkip", "addExpectedFailure":
        follow(method, "skipped")
    for method in "addError", "addFailure", "addSubTest", "addUnexpectedSuccess":
        follow(method, "failed")


class PytestPlugin:
    def __init__(self, config):
        self.root, self.reporter, self.compared, self.ends = str(getattr(config, "rootpath", None) or config.rootdir), Reporter(), None, {}
        self.planned = self.finished = 0
        self.turns = Turns()

    def identify(self, nodeid):
        file, _, name = nodeid.partition("::")
        return dict(file=os.path.join(self.root, file), name=name or file)

    def pytest_sessionstart(self):
        self.reporter.begin()

    def pytest_collection_modifyitems(self, items):
        if TESTS:
            items[:] = [item for item in items if wanted(**self.identify(item.nodeid))]

    def pytest_collection_finish(self, session):
        self.planned = len(session.items)
        self.reporter.emit("plan", count=self.planned)

    def pytest_sessionfinish(self, session, exitstatus):
        self.reporter.stop()
        if not self.planned:  # xdist's workers collected them
            self.reporter.emit("plan", count=session.testscollected)
        if self.finished < session.testscollected or exitstatus == 2:  # interrupted
            self.reporter.emit("stopped", message="pytest was stopped")
        self.reporter.emit("done")

    def pytest_collectreport(self, report):
        if report.failed and not hasattr(report, "poing"):
            text = report.longreprtext
            self.reporter.emit("error", file=self.identify(report.nodeid)["file"], message=text.strip().split("\n")[-1].lstrip("E "), trace=text[-8000:])

    def pytest_exception_interact(self, node, call, report):
        error = call.excinfo.value
        if report.when == "collect":
            report.poing = True
            error = getattr(error, "cause", None) or error.__cause__ or error
            self.reporter.load_error(error, error.__traceback__, self.identify(report.nodeid)["file"])
        elif self.ends.get(report.nodeid, {}).get("outcome") == "failed" and "frames" not in self.ends[report.nodeid]:
            if error.__traceback__ and type(error).__name__ != "FixtureLookupError":
                self.ends[report.nodeid].update(self.reporter.describe(error, error.__traceback__, self.compared))

    def pytest_assertrepr_compare(self, op, left, right):
        self.compared = (left, right) if op in ("==", "is") else None

    def pytest_runtest_logstart(self, nodeid, location):
        self.compared = None
        self.reporter.start(line=(location[1] or 0) + 1, **self.identify(nodeid))

    def pytest_runtest_logreport(self, report):
        if self.ends.get(report.nodeid, {}).get("outcome") == "failed":
            return
        if report.when == "???":  # xdist's worker died in this test, and another takes the rest
            self.finished += 1
            self.reporter.emit("end", outcome="failed", message=report.longreprtext, **self.identify(report.nodeid))
        elif report.outcome == "rerun":  # only the last of pytest-rerunfailures' tries counts
            self.finished -= 1
            self.ends.pop(report.nodeid, None)
        elif report.failed:
            text = report.longreprtext[-8000:]
            marked = [line[1:].strip() for line in text.split("\n") if line.startswith("E ")]
            self.ends[report.nodeid] = dict(outcome="failed", message="\n".join(marked) or text, trace=text, line=(report.location[1] or 0) + 1)
        elif report.skipped or report.when == "call":
            self.ends[report.nodeid] = dict(outcome="passed" if report.passed else "skipped")

    def pytest_runtest_logfinish(self, nodeid):
        self.reporter.stop()
        self.finished += 1
        if nodeid in self.ends:
            self.reporter.emit("end", **self.ends.pop(nodeid), **self.identify(nodeid))

    def pytest_runtest_protocol(self, item, nextitem):
        if not STOP_AFTER or not self.planned or not self.turns.over(item.nodeid.partition("::")[0]):
            return None
        try:  # the last test left its fixtures for this one
            item.session._setupstate.teardown_exact(nextitem)
        except Exception:
            pass
        self.finished += 1
        self.reporter.emit("plan", count=-1)
        return True

    def pytest_ignore_collect(self, collection_path):
        path = str(collection_path)
        if ONLY and not any(file == path or file.startswith(path + "/") for file in ONLY):
            return None if path.endswith(("__init__.py", "conftest.py")) else True


def watch_pytest(_):
    sys.modules["poing_pytest"] = sys.modules[__name__]
    os.environ["PYTEST_PLUGINS"] = ",".join(filter(None, [USERS_PLUGINS, "poing_pytest"]))


def pytest_configure(config):
    PYTEST_RUNS.append(True)
    os.environ.pop("PYTEST_PLUGINS", None)
    if USERS_PLUGINS:
        os.environ["PYTEST_PLUGINS"] = USERS_PLUGINS
    option = config.option
    option.maxfail, option.stepwise, option.continue_on_collection_errors = 0, False, True
    option.lf = option.testmon = False  # both choose tests by earlier results
    if option.tbstyle == "auto":
        option.tbstyle = "short"
    if ONLY:
        option.cov_fail_under = 0
    if getattr(config, "cache", None):
        config.cache._cachedir = type(config.cache._cachedir)(EVENTS + ".cache")
    if not hasattr(config, "stash"):  # before pytest 7 the hook has other parameters
        PytestPlugin.pytest_ignore_collect = None
    config.pluginmanager.register(PytestPlugin(config))


class Watcher:
    """Calls a function as soon as its module has been imported."""
    def __init__(self, waiting):
        self.waiting = waiting

    def find_spec(self, name, path=None, target=None):
        if name not in self.waiting:
            return None
        spec = machinery.PathFinder.find_spec(name, path)
        if spec:
            @wrap(spec.loader, "exec_module")
            def _(original, module):
                original(module)
                for watch in self.waiting.pop(name, ()):
                    watch(module)
        return spec


_here = os.path.dirname(__file__)
_waiting = {"unittest": [watch_unittest], "_pytest.config": [watch_pytest]} if EVENTS else {}
_bytecode = os.path.join(sys.prefix, "poing-bytecode")
_bytecode = _bytecode if os.path.isdir(_bytecode) else os.environ.get("POING_BYTECODE")
if EVENTS and _bytecode and sys.version_info >= (3, 8):
    try:
        import poing_bytecode
        _store = poing_bytecode.Store(_bytecode)
    except (ImportError, OSError):
        pass
    else:
        _store.serve_imports(own)
        _waiting["_pytest.assertion.rewrite"] = [lambda module: _store.serve_pytest(own, module)]
if ROOT != "/" and sys.version_info >= (3, 8) and os.path.exists(_here + "/probed"):
    try:
        import poing_cover
    except (ImportError, OSError):  # the files are then reported as unmeasured
        pass
    else:
        poing_cover.install(wrap)
        _waiting.setdefault("unittest", []).append(lambda module: poing_cover.watch_unittest(module, wrap, identify))
        _waiting["_pytest.runner"] = [lambda module: poing_cover.watch_pytest(module, wrap)]
if _waiting:
    sys.meta_path.insert(0, Watcher(_waiting))

if EVENTS:
    STARTED = time.time()

    # Bytecode is trusted by size and whole second, which an edit can leave as they were.
    @wrap(machinery.SourceFileLoader, "path_stats")
    def _(original, loader, path):
        stats = original(loader, path)
        if own(path) and STARTED - stats["mtime"] < 3600:
            stats["mtime"] = 0
        return stats

# This file hides the installation's own sitecustomize.
_next = _here in sys.path and machinery.PathFinder.find_spec("sitecustomize", sys.path[sys.path.index(_here) + 1:])
if _next:
    from importlib.util import module_from_spec
    _next.loader.exec_module(module_from_spec(_next))
