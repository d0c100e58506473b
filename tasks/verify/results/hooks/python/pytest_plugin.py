"""Writes a record as each of pytest's tests starts and ends. records.go describes the format."""
import json
import os
import re
import tempfile
import time
from types import ModuleType
from typing import TYPE_CHECKING, Dict, Optional, Tuple, Union

if TYPE_CHECKING:
    from pytest import CollectReport, Config, TestReport

VARIABLE = "CLAUDEFLOW_TEST_RESULTS"
JUNIT_OPTION = re.compile(r"--junitxml=(?:'[^']*|(?:\\.|\S)*)/claude-flow-pytest\.xml'? ?")
SEVERITY = ["running", "passed", "skipped", "failed"]

# Tests replace these with fakes, and the hooks run while those are in place.
write, dumps = os.write, json.dumps


def install(config_module: ModuleType) -> None:
    """Has each run of pytest in this process get a Recorder, unless another run started it."""
    get_config = config_module.get_config

    def get_config_with_recorder(*args: object, **kwargs: object) -> "Config":
        config = get_config(*args, **kwargs)
        drop_junit_option()
        scratch = os.environ.pop(VARIABLE, None)  # also from xdist's workers, whose reports come to this process
        if scratch:
            config.add_cleanup(lambda: os.environ.update({VARIABLE: scratch}))
            try:
                prefix = "%d-" % (time.time() * 1000)
                file, _ = tempfile.mkstemp(".jsonl", prefix, os.path.join(scratch, "reports"))
            except OSError:
                return config
            config.pluginmanager.register(Recorder(config, file), "claude-flow-results")
        return config

    config_module.get_config = get_config_with_recorder


def drop_junit_option() -> None:
    """Takes back the request for a JUnit report, which is for a pytest that lacks this plugin."""
    options = JUNIT_OPTION.sub("", os.environ.pop("PYTEST_ADDOPTS", ""))
    if options:
        os.environ["PYTEST_ADDOPTS"] = options


class Recorder:
    def __init__(self, config: "Config", file: int) -> None:
        self.config, self.file = config, file
        self.root = ""
        self.started = 0
        self.running: Dict[str, Tuple[str, str, str]] = {}  # by node id: the record's id, the status so far, and the message

    def pytest_sessionstart(self) -> None:
        self.root = str(getattr(self.config, "rootpath", None) or self.config.rootdir)

    def pytest_collectreport(self, report: "CollectReport") -> None:
        if report.failed:
            self.record("collect " + report.nodeid, report.nodeid.partition("::")[0], "failed", message_of(report))

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        if nodeid in self.running:  # a plugin runs it again
            record_id = self.running[nodeid][0]
        else:
            self.started += 1
            record_id = str(self.started)
        self.running[nodeid] = (record_id, "running", "")
        self.record(record_id, nodeid, "running", "")

    def pytest_runtest_logreport(self, report: "TestReport") -> None:
        if report.nodeid not in self.running:
            self.pytest_runtest_logstart(report.nodeid)
        record_id, status, message = self.running[report.nodeid]
        new = status_of(report)
        if new and SEVERITY.index(new) > SEVERITY.index(status):
            status, message = new, message_of(report) if new == "failed" else ""
            self.running[report.nodeid] = (record_id, status, message)
        # Until the teardown a test can still fail. A worker of xdist that crashed reports none.
        if status == "failed" or report.when == "teardown":
            self.record(record_id, report.nodeid, status, message)
        if report.when == "teardown" and status != "running":
            del self.running[report.nodeid]
        elif report.when == "teardown" and self.config.getoption("setuponly", False):
            self.record(record_id, report.nodeid, "withdrawn", "")

    def record(self, record_id: str, nodeid: str, status: str, message: str) -> None:
        path, _, name = nodeid.partition("::")
        file = self.root + "/" + path
        line = dumps({"id": record_id, "file": file, "name": name, "status": status, "message": message[:2000]})
        try:
            write(self.file, line.encode() + b"\n")
        except OSError:
            pass


def status_of(report: "TestReport") -> Optional[str]:
    if report.failed:
        return "failed"
    if report.skipped or hasattr(report, "wasxfail"):
        return "skipped"
    return "passed" if report.passed and report.when == "call" else None


def message_of(report: Union["CollectReport", "TestReport"]) -> str:
    crash = getattr(report.longrepr, "reprcrash", None)
    if crash is not None:
        return str(crash.message)
    text = str(report.longrepr)
    return "\n".join(line[1:].strip() for line in text.splitlines() if line.startswith("E  ")) or text
