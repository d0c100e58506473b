"""Adds claude-flow's plugin to pytest, if this process imports pytest.

Every Python of a check runs this file at its start. Python 2 must be able to parse it, so the types are in comments.
"""
import os
import sys

HERE = os.path.dirname(os.path.abspath(__file__))


class PytestWatcher(object):
    """A finder that finds nothing. It is asked about each import, and so sees when pytest's configuration module is complete."""

    def __init__(self):
        # type: () -> None
        self.done = False

    def find_spec(self, name, path=None, target=None):
        # type: (str, object, object) -> None
        if self.done or not name.startswith("_pytest."):
            return
        config = sys.modules.get("_pytest.config")
        if hasattr(config, "_prepareconfig"):
            self.done = True
            from importlib.util import module_from_spec, spec_from_file_location

            spec = spec_from_file_location("claude_flow_pytest", os.path.join(HERE, "pytest_plugin.py"))
            plugin = module_from_spec(spec)
            spec.loader.exec_module(plugin)
            plugin.install(config)


def run_hidden_sitecustomize():
    # type: () -> None
    """Runs the sitecustomize that Python would have run in place of this one."""
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        pass
    finally:
        sys.modules.setdefault(__name__, this)


sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != HERE]
if sys.version_info >= (3, 6):
    sys.meta_path.insert(0, PytestWatcher())
run_hidden_sitecustomize()
