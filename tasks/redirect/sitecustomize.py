# coding: utf-8
"""Makes Python import a task's checkout wherever it would import the user's.

Python runs this file at its start, once it has read the .pth files of editable installs.
claude-flow writes it for each attempt, with a call of start at the end. Python 2 must be able to parse it.
"""
import os
import sys

HERE = os.path.dirname(os.path.abspath(__file__))


def within(folder, path):
    return path == folder or path.startswith(folder + os.sep)


class Redirect(object):
    """The first finder. It asks the others, and replaces what they find in the user's checkout."""

    def __init__(self, counterparts, kept):
        self.counterparts, self.kept = counterparts, kept
        self.finding = set()
        self.folders = {}
        self.original_entries = []

    def counterpart(self, path):
        """Returns what stands for a path in the task's checkout, which is the path itself unless that is the user's source."""
        real = os.path.realpath(path)
        trees = [tree for tree in self.counterparts if within(tree, real)]
        if not trees or any(within(folder, real) for folder in self.kept):
            return path
        tree = max(trees, key=len)
        users, tasks = tree, self.counterparts[tree]
        for name in real[len(tree):].split(os.sep)[1:]:
            users, tasks = os.path.join(users, name), os.path.join(tasks, name)
            # An installation, or a clone of a dependency, is no part of the project.
            signs = ["pyvenv.cfg", "conda-meta"] + ([] if os.path.exists(tasks) else [".git"])
            if name in ("site-packages", "node_modules") or any(os.path.exists(os.path.join(users, sign)) for sign in signs):
                return path
        return tasks

    def file_counterpart(self, path):
        folder, name = os.path.split(path)
        if folder not in self.folders:
            self.folders[folder] = self.counterpart(folder)
        return self.counterpart(path) if os.path.islink(path) else os.path.join(self.folders[folder], name)

    def install(self):
        self.original_entries = [entry for entry in sys.path if self.counterpart(entry) != entry]
        sys.path[:] = [self.counterpart(entry) for entry in sys.path]
        for name, module in list(sys.modules.items()):
            if name.startswith("__editable__"):  # the finders that setuptools generates
                mapping = getattr(module, "MAPPING", {})
                mapping.update([(package, self.counterpart(path)) for package, path in mapping.items()])
                for paths in getattr(module, "NAMESPACES", {}).values():
                    paths[:] = [self.counterpart(path) for path in paths]
        sys.meta_path.insert(0, self)

    def find_spec(self, name, path=None, target=None):
        spec = self.ask_others(name, path, target)
        if spec is None or not spec.has_location:
            return spec
        origin = self.file_counterpart(spec.origin)
        if origin == spec.origin:
            return spec
        if not os.path.exists(origin):
            raise ModuleNotFoundError("No module named %r in the task's checkout; %s is the user's own" % (name, spec.origin), name=name)
        from importlib.util import spec_from_file_location
        return spec_from_file_location(name, origin)

    def ask_others(self, name, path, target):
        if name in self.finding:  # another finder asks all of them too
            return None
        self.finding.add(name)
        try:
            for finder in sys.meta_path[sys.meta_path.index(self) + 1:]:
                spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
                if spec is not None:
                    return spec
        finally:
            self.finding.discard(name)

    def find_distributions(self, context=None):
        """Finds the .egg-info that `setup.py develop` left beside the user's source."""
        if not self.original_entries or context is not None and context.path is not sys.path:
            return []
        try:
            from importlib.metadata import DistributionFinder, MetadataPathFinder
        except ImportError:  # before Python 3.8
            return []
        return MetadataPathFinder.find_distributions(DistributionFinder.Context(name=getattr(context, "name", None), path=self.original_entries))


def run_hidden_sitecustomize():
    """Runs the sitecustomize that Python would have run in place of this one."""
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        pass
    finally:
        sys.modules.setdefault(__name__, this)


def start(counterparts, kept, phase):
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != HERE]
    if sys.version_info >= (3, 6):
        kept.append(os.path.dirname(os.path.realpath(os.__file__)))
        script = os.path.realpath(getattr(sys, "argv", [""])[0])
        if phase == "setup" and os.path.isfile(script):  # set-up may run a script in the root, which imports its neighbours
            kept.append(os.path.dirname(script))
        Redirect(counterparts, kept).install()
    run_hidden_sitecustomize()
