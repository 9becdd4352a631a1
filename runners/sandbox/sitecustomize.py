"""Points editable installs of a tree at its copy. Python loads this at start-up."""

import os
import sys


def _redirect(old, new):
    def moved(path):
        real = os.path.realpath(path) if os.path.isabs(path) else path
        if real == old or real.startswith(old + os.sep):
            return new + real[len(old):]
        return path

    sys.path[:] = [moved(path) for path in sys.path]
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):  # setuptools' finders
            mapping, namespaces = getattr(module, "MAPPING", {}), getattr(module, "NAMESPACES", {})
            mapping.update({key: moved(path) for key, path in mapping.items()})
            namespaces.update({key: [moved(path) for path in paths] for key, paths in namespaces.items()})
    for finder in sys.meta_path:  # those of the editables library, which Hatch and PDM use
        redirections = getattr(finder, "_redirections", {})
        redirections.update({key: moved(path) for key, path in redirections.items()})


def _load_the_next():
    """Runs the sitecustomize that this one stands in front of, as Homebrew's Python has."""
    here = os.path.dirname(__file__)
    sys.path[:] = [path for path in sys.path if path != here]
    ours = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = ours


_load_the_next()
if "POING_MOVED_FROM" in os.environ:
    _redirect(os.environ["POING_MOVED_FROM"], os.environ["POING_MOVED_TO"])
