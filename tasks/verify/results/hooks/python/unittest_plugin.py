"""Writes a record as each of unittest's tests starts and ends. records.go describes the format."""
import json
import os
import re
import sys
import time
from traceback import format_exception_only
from types import ModuleType, TracebackType
from typing import TYPE_CHECKING, Callable, Dict, Optional, Tuple, Type
from unittest.case import TestCase
from unittest.result import TestResult

if TYPE_CHECKING:
    from unittest import TextTestRunner

Error = Tuple[Type[BaseException], BaseException, Optional[TracebackType]]

VARIABLE = "CLAUDEFLOW_TEST_RESULTS"
JUNIT_OPTION = re.compile(r"--junitxml=(?:'[^']*|(?:\\.|\S)*)/claude-flow-pytest\.xml'? ?")
SEVERITY = ["running", "passed", "skipped", "failed"]

# Tests replace these with fakes, and a subtest ends while those are in place.
write, dumps = os.write, json.dumps


def install(runner_module: ModuleType) -> None:
    """Has each run in this process get a Recorder, unless another run started it."""
    run = runner_module.TextTestRunner.run

    def run_with_recorder(runner: "TextTestRunner", *args: object, **kwargs: object) -> TestResult:
        file = create_report()
        if file is None:
            return run(runner, *args, **kwargs)
        hidden = hide_from_tests()
        make_result = runner._makeResult
        runner._makeResult = lambda: Recorder(file).watch(make_result())
        try:
            return run(runner, *args, **kwargs)
        finally:
            del runner._makeResult
            os.environ.update(hidden)

    runner_module.TextTestRunner.run = run_with_recorder


def create_report() -> Optional[int]:
    try:
        name = "%d-%s.jsonl" % (time.time() * 1000, os.urandom(8).hex())
        return os.open(os.path.join(os.environ[VARIABLE], "reports", name), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644)
    except (KeyError, OSError):
        return None


def hide_from_tests() -> Dict[str, str]:
    """Keeps a runner that a test starts from reporting. Returns the variables as they were."""
    hidden = {name: os.environ.pop(name) for name in (VARIABLE, "PYTEST_ADDOPTS") if name in os.environ}
    options = JUNIT_OPTION.sub("", hidden.get("PYTEST_ADDOPTS", ""))
    if options:
        os.environ["PYTEST_ADDOPTS"] = options
    return hidden


class Recorder:
    def __init__(self, file: int) -> None:
        self.file = file
        self.count = 0
        self.running: Dict[int, Tuple[str, str]] = {}  # by the test's identity: the record's id, and the status so far

    def watch(self, result: TestResult) -> TestResult:
        listeners: Dict[str, Callable[..., object]] = {
            "startTest": lambda test: self.record(test, "running"),
            "addSuccess": lambda test: self.record(test, "passed"),
            "addSkip": lambda test, reason: self.record(test, "skipped"),
            "addExpectedFailure": lambda test, err: self.record(test, "skipped"),
            "addUnexpectedSuccess": lambda test: self.record(test, "failed", "it was expected to fail, and passed"),
            "addFailure": self.fail,
            "addError": self.fail,
            "addSubTest": lambda test, subtest, err: err and self.fail(test, err),
            "stopTest": lambda test: self.running.pop(id(test), None),
        }
        for name, listener in listeners.items():
            if hasattr(result, name):
                setattr(result, name, preceded(getattr(result, name), listener))
        return result

    def fail(self, test: TestCase, err: Error) -> None:
        self.record(test, "failed", "".join(format_exception_only(err[0], err[1])))

    def record(self, test: TestCase, status: str, message: str = "") -> None:
        if type(test).__name__ == "_SubTest":
            test = test.test_case
        self.count += 1
        record_id, before = self.running.get(id(test), (str(self.count), ""))
        if before and SEVERITY.index(status) <= SEVERITY.index(before):
            return
        if isinstance(test, TestCase):  # nothing else is ever stopped
            self.running[id(test)] = (record_id, status)
        if type(test).__name__ == "_FailedTest":  # its message is the whole traceback of an import
            message = message.strip().rpartition("\n")[2]
        line = dumps({"id": record_id, "status": status, "message": message[:2000], **place_of(test)})
        write(self.file, line.encode() + b"\n")


def preceded(method: Callable[..., object], listener: Callable[..., object]) -> Callable[..., object]:
    def both(*args: object, **kwargs: object) -> object:
        try:
            listener(*args, **kwargs)
        except Exception:  # the check must run as it would without this file
            pass
        return method(*args, **kwargs)

    return both


def place_of(test: TestCase) -> Dict[str, str]:
    """Names a test as pytest does. What stands for a module that did not load, or for a class's set-up, gets no name."""
    module, name = type(test).__module__, test.id()
    if module == "unittest.loader":
        path = test._testMethodName.replace(".", "/") + ".py"
        files = [file for file in (os.path.join(entry, path) for entry in sys.path) if os.path.isfile(file)]
        return {"file": os.path.abspath(files[0])} if files else {"suite": test._testMethodName}
    if module == "unittest.suite":  # such as "setUpClass (module.Class)"
        owner = name.partition("(")[2].rstrip(")")
        return place_of_module(owner if owner in sys.modules else owner.rpartition(".")[0])
    if name.startswith(module + "."):
        return {"name": name[len(module) + 1:].replace(".", "::", 1), **place_of_module(module)}
    return {"name": name, "suite": module}  # such as a doctest


def place_of_module(name: str) -> Dict[str, str]:
    file = getattr(sys.modules.get(name), "__file__", None)
    return {"file": os.path.abspath(file)} if file else {"suite": name}
