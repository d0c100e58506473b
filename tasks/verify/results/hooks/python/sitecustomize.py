"""Starts to watch for pytest and unittest.

Every Python of a check runs this file at its start. Python 2 must be able to parse it, so the types are in comments.
"""
import os
import sys

HERE = os.path.dirname(os.path.abspath(__file__))


def watch_for_runners():
    # type: () -> None
    """Runs watcher.py under no file's name, so that coverage.py leaves it out of its reports."""
    names = {"__name__": "claude_flow_watcher"}
    with open(os.path.join(HERE, "watcher.py"), "rb") as file:
        exec(compile(file.read(), "<claude-flow>", "exec"), names)
    sys.meta_path.insert(0, names["Watcher"](HERE))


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
    watch_for_runners()
run_hidden_sitecustomize()
