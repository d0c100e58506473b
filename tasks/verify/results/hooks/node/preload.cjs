// Every Node process of a check loads this file first. It loads the hook for a test runner, if the process is one.
'use strict';

if (process.env.CLAUDEFLOW_TEST_RESULTS && require('worker_threads').isMainThread) {
  restoreShim();
  const script = process.argv[1] || '';
  if (/\/vitest(\.m?js)?$/.test(script)) {
    require('./vitest.cjs').install(script);
  } else if (/\/jest(\.js)?$|\/node_modules\/(jest|jest-cli|react-scripts|@craco\/craco)\//.test(script)) {
    require('./jest.cjs').install();
  } else {
    require('./nodetest.cjs').install();
    require('./mocha.cjs').install(script);
  }
}

/**
 * Puts the shim for node back in PATH, which it left. A package's script may replace NODE_OPTIONS, and the shim mends that.
 * @returns {void}
 */
function restoreShim() {
  const shims = require('path').join(__dirname, '..', 'shims', 'node');
  if (process.env.CLAUDEFLOW_NODE_SHIM) {
    delete process.env.CLAUDEFLOW_NODE_SHIM;
    process.env.PATH = `${shims}:${process.env.PATH}`;
  }
}
