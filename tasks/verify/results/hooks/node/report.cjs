// Writes the records of one run. records.go describes the format.
'use strict';

// Taken now, since tests replace them with fakes.
const { openSync, writeSync } = require('fs');
const { stringify } = JSON;

/**
 * @typedef {'running' | 'passed' | 'failed' | 'skipped' | 'withdrawn'} Status
 * @typedef {{suite?: string, file?: string, name?: string, status: Status, message?: string}} Result
 * @typedef {(id: string, result: Result) => void} Write
 */

/**
 * Makes this process the one that reports, so that no runner which its tests start does.
 * @returns {Write | undefined} nothing if another runner started this one
 */
exports.claim = function claim() {
  const { env } = process;
  const scratch = env.CLAUDEFLOW_TEST_RESULTS;
  if (!scratch) return undefined;
  delete env.CLAUDEFLOW_TEST_RESULTS;
  if (env.PYTEST_ADDOPTS) {
    env.PYTEST_ADDOPTS = env.PYTEST_ADDOPTS.replace(/--junitxml=(?:'[^']*|(?:\\.|\S)*)\/claude-flow-pytest\.xml'? ?/, '');
  }
  /** @type {number | undefined} */
  let file;
  const path = `${scratch}/reports/${Date.now()}-${process.pid}.jsonl`;
  return (id, result) => {
    try {
      if (file === undefined) file = openSync(path, 'a');
      writeSync(file, stringify({ id, ...result }) + '\n');
    } catch (_) {
      // The check must run as it would without this file.
    }
  };
};

/**
 * Returns what an error says, without its stack.
 * @param {unknown} error
 * @returns {string}
 */
exports.messageOf = function messageOf(error) {
  try {
    const text = error && typeof error === 'object' && 'message' in error ? error.message : error;
    return String(text || '').replace(/\x1b\[[0-9;]*m/g, '').split(/\n\s+at /)[0].slice(0, 2000);
  } catch (_) {
    return ''; // a test may throw anything
  }
};
