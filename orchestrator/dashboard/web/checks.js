// A task's checks, and what each printed.

import { h } from "./dom.js";
import { plain } from "./format.js";
import { badge } from "./parts.js";

/** Lines that tell of a failure. The first pattern has test runners' own marks, and the second is for output with none. */
const failureSigns = [
  /^\s*(--- FAIL|FAIL\b|FAILED\b|not ok\b|panic:|Traceback \(|[✗✕✖×●] |=+ FAILURES|\d+\) )|\.\.\. (FAILED|FAIL|ERROR)\b|panicked at/,
  /\b\w*(error|exception)\b[:[]|\bfatal\b|(?<!\b0 )\bfail(ed|ure)\b|^\S+:\d+:\d+: /i,
];

/** Scrolls the output, and not the page, to the failure, or else to its end. @param {Element} output */
function showFailure(output) {
  const mark = output.querySelector("mark");
  output.scrollTop = mark ? mark.offsetTop - output.clientHeight / 3 : output.scrollHeight;
}

/** @param {string} text */
function failedOutput(text) {
  const lines = text.split("\n");
  const at = failureSigns.map((sign) => lines.findIndex((line) => sign.test(line.slice(0, 300)))).find((i) => i >= 0);
  return h("pre", { tabindex: 0, mounted: showFailure },
    at === undefined ? text : [[...lines.slice(0, at), ""].join("\n"), h("mark", {}, lines[at]), ["", ...lines.slice(at + 1)].join("\n")]);
}

/** @param {Task} t */
export const drawChecks = (t) => [
  t.checks.map(({ command, passed, result }, i) => {
    const text = plain([result.stdout, result.stderr].map((stream) => stream.trimEnd()).filter(Boolean).join("\n")) || `It printed nothing, and ended with status ${result.statusCode}.`;
    return h("details.check", { key: `${t.attempts.length} ${i} ${passed} ${result.duration}`, open: !passed },
      h("summary", {}, badge(passed ? "passed" : "failed"), h("code.grow", {}, command), h("span.muted", {}, `${result.duration.toFixed(1)}s`)),
      passed ? h("pre", { tabindex: 0 }, text) : failedOutput(text));
  }),
  t.verify?.slice(t.checks.length).map((command) => h("p.check", {}, badge("", "not run"), h("code.grow", {}, command))),
];
