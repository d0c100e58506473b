"""Adds a plugin to pytest or unittest, if this process imports it."""
import os
import sys


class Watcher:
    """A finder that finds nothing. It is asked about each import, and so sees when a runner can take its plugin."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.waiting = {"pytest", "unittest"}

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name.startswith("_pytest.") and hasattr(sys.modules.get("_pytest.config"), "_prepareconfig"):
            self.install("pytest", "_pytest.config")
        elif name == "unittest.main":  # which is about to import the runner
            self.install("unittest", "unittest.runner")

    def install(self, runner: str, module: str) -> None:
        if runner not in self.waiting:
            return
        self.waiting.remove(runner)
        plugin = {"__name__": "claude_flow_%s_plugin" % runner}
        try:
            __import__(module)
            with open(os.path.join(self.folder, runner + "_plugin.py"), "rb") as file:
                exec(compile(file.read(), "<claude-flow>", "exec"), plugin)  # under no file's name, so that coverage.py leaves it out
        except (ImportError, AttributeError, OSError):  # the project may have a module with the name of one that the plugin needs
            return
        plugin["install"](sys.modules[module])
