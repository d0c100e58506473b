"""Adds the plugin to pytest, if this process imports pytest."""
import sys


class PytestWatcher:
    """A finder that finds nothing. It is asked about each import, and so sees when pytest's configuration module is complete."""

    def __init__(self, plugin_file: str) -> None:
        self.plugin_file, self.done = plugin_file, False

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if self.done or not name.startswith("_pytest.") or not hasattr(sys.modules.get("_pytest.config"), "_prepareconfig"):
            return
        self.done = True
        plugin = {"__name__": "claude_flow_pytest_plugin"}
        with open(self.plugin_file, "rb") as file:  # under no file's name, so that coverage.py leaves it out of its reports
            exec(compile(file.read(), "<claude-flow>", "exec"), plugin)
        plugin["install"](sys.modules["_pytest.config"])
