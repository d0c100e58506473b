// Records Jest's tests, by listening to its runner. A reporter could only be added in place of those that the project names.
'use strict';

const Module = require('module');
const { claim, messageOf } = require('./report.cjs');

/**
 * @typedef {import('./report.cjs').Write} Write
 * @typedef {{ancestorTitles: string[], title: string, status?: string, failing?: boolean, failureMessages?: string[]}} Case
 * @typedef {{testResults: Case[], testExecError?: unknown, failureMessage?: string}} FileResult
 * @typedef {object} Runner
 * @property {(...args: unknown[]) => Promise<void>} runTests
 * @property {<T extends unknown[]>(event: string, listener: (args: T) => void) => void} [on] since Jest 26
 */

/** @returns {void} */
exports.install = function install() {
  const loader = /** @type {{_load: (request: string, ...rest: unknown[]) => {default?: Function}}} */ (/** @type {unknown} */ (Module));
  const load = loader._load;
  let patched = false;
  loader._load = function (request, ...rest) {
    const exported = load.call(this, request, ...rest);
    if (!patched && /(^|\/)jest-runner(\/build\/index\.js)?$/.test(request)) {
      const runner = exported.default || exported;
      patched = typeof runner === 'function';
      if (typeof runner === 'function') patch(runner.prototype);
    }
    return exported;
  };
};

/**
 * @param {Runner} prototype
 * @returns {void}
 */
function patch(prototype) {
  const { runTests } = prototype;
  /** @type {Write | undefined} */
  let write;
  let runs = 0;
  prototype.runTests = function (...args) {
    write = write || claim();
    if (write) record(this, write, ++runs);
    return runTests.apply(this, args);
  };
}

/**
 * @param {Runner} runner
 * @param {Write} write
 * @param {number} run there is one for each of the configuration's projects
 * @returns {void}
 */
function record(runner, write, run) {
  if (!runner.on) return;
  let count = 0;
  /** @type {Map<string, {id: string, name: string, ended: boolean}[]>} by file, the records that stand until its result comes */
  const interim = new Map();
  const newID = () => `${run}:${++count}`;

  runner.on('test-file-start', (/** @type {[{path: string}]} */ [{ path: file }]) => {
    write(`${run}:${file}`, { file, status: 'running' });
  });
  runner.on('test-case-start', (/** @type {[string, Case]} */ [file, test]) => {
    const tests = interim.get(file) || [];
    const started = { id: newID(), name: nameOf(test), ended: false };
    interim.set(file, tests);
    tests.push(started);
    write(started.id, { file, name: started.name, status: 'running' });
    write(`${run}:${file}`, { status: 'withdrawn' });
  });
  runner.on('test-case-result', (/** @type {[string, Case]} */ [file, test]) => {
    const name = nameOf(test);
    const started = (interim.get(file) || []).find((other) => !other.ended && other.name === name);
    if (!started) return;
    started.ended = true;
    write(started.id, resultOf(file, test));
  });
  runner.on('test-file-success', (/** @type {[{path: string}, FileResult]} */ [{ path: file }, result]) => {
    for (const { id } of interim.get(file) || []) write(id, { status: 'withdrawn' });
    interim.delete(file);
    for (const test of result.testResults) write(newID(), resultOf(file, test));
    const message = messageOf(result.testExecError) || messageOf(result.failureMessage);
    write(newID(), { file, status: result.testExecError ? 'failed' : 'withdrawn', message });
    write(`${run}:${file}`, { status: 'withdrawn' });
  });
  runner.on('test-file-failure', (/** @type {[{path: string}, unknown]} */ [{ path: file }, error]) => {
    write(newID(), { file, status: 'failed', message: messageOf(error) });
    write(`${run}:${file}`, { status: 'withdrawn' });
  });
}

/**
 * @param {Case} test
 * @returns {string}
 */
function nameOf(test) {
  return [...test.ancestorTitles, test.title].join(' > ');
}

/**
 * @param {string} file
 * @param {Case} test
 * @returns {import('./report.cjs').Result}
 */
function resultOf(file, test) {
  const name = nameOf(test);
  if (test.status === 'failed') return { file, name, status: 'failed', message: messageOf((test.failureMessages || [])[0]) };
  return { file, name, status: test.status === 'passed' && !test.failing ? 'passed' : 'skipped' };
}
