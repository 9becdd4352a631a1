# Uninstalls the packages that the requirements needed before an edit, and that nothing needs after it.
import json, subprocess, sys
from importlib import metadata
from pip._vendor.packaging.requirements import Requirement
from pip._vendor.packaging.utils import canonicalize_name as canonical

given = json.load(sys.stdin)
installed = {canonical(d.metadata["Name"] or ""): d for d in metadata.distributions()}


def parsed(texts):
    for text in texts or ():
        try:
            yield Requirement(text)
        except ValueError:
            pass


def is_own(name):
    return json.loads(installed[name].read_text("direct_url.json") or "{}").get("dir_info", {}).get("editable")


# The metadata of the tree's own packages is from before the edit.
outdated = {canonical(r.name) for r in parsed(given["own"])}


def needed(texts):
    seen, todo = set(), [(r, "") for r in parsed(texts)]
    while todo:
        requirement, under = todo.pop()
        name = canonical(requirement.name)
        if name not in installed or requirement.marker and not requirement.marker.evaluate({"extra": under}):
            continue
        own = is_own(name)
        for extra in ["", *requirement.extras, *(given["extras"] if own else ())]:
            if (name, extra) not in seen:
                seen.add((name, extra))
                todo += [(r, extra) for r in parsed(installed[name].requires) if not (own and canonical(r.name) in outdated)]
    return {name for name, _ in seen}


doubtful = {name for name in needed(given["before"]) if not is_own(name)}
seeded = ["setuptools"] if sys.version_info < (3, 12) else []
unneeded = doubtful - needed(given["kept"] + seeded + [name for name in installed if name not in doubtful])
if unneeded:
    sys.exit(subprocess.call([sys.executable, "-I", "-m", "pip", "uninstall", "-q", "-y", "--", *sorted(unneeded)]))
