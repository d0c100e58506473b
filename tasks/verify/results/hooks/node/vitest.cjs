// Records Vitest's tests. A reporter on the command line would replace those that the project names, so this one is added
// when one of Vitest's own reporters starts.
'use strict';

const Module = require('module');
const { realpathSync, existsSync } = require('fs');
const { dirname, join } = require('path');
const { pathToFileURL } = require('url');
const { claim, messageOf } = require('./report.cjs');

/**
 * @typedef {import('./report.cjs').Write} Write
 * @typedef {object} Task a file, a group or a test
 * @property {string} id
 * @property {string} name
 * @property {string} type
 * @property {string} mode
 * @property {boolean} [fails]
 * @property {string} [filepath]
 * @property {Task} [file]
 * @property {Task} [suite]
 * @property {Task[]} [tasks]
 * @property {{state: string, errors?: unknown[]}} [result]
 * @typedef {{reporters: object[], state: {idMap: Map<string, Task>, getFiles(): Task[]}}} Vitest
 * @typedef {{onInit?: (vitest: Vitest) => unknown}} Reporter
 */

/**
 * Delays the program until its reporters are patched.
 * @param {string} script
 * @returns {void}
 */
exports.install = function install(script) {
  const { runMain } = Module;
  Module.runMain = (...args) => {
    const start = () => void setImmediate(() => runMain(...args));
    patchReporters(script).then(start, start);
  };
};

/**
 * @param {string} script
 * @returns {Promise<void>}
 */
async function patchReporters(script) {
  const dist = join(dirname(realpathSync(script)), 'dist');
  const entry = ['reporters.js', 'node.js'].map((name) => join(dist, name)).find(existsSync); // the first until Vitest 5
  if (!entry) return;
  /** @type {Record<string, {prototype?: Reporter}>} */
  const exported = await import(pathToFileURL(entry).href);
  for (const [name, value] of Object.entries(exported)) {
    const prototype = name.endsWith('Reporter') && value.prototype;
    if (!prototype) continue;
    const { onInit } = prototype;
    prototype.onInit = function (vitest) {
      const write = claim(); // which succeeds once
      if (write) vitest.reporters.push(recorder(vitest, write));
      return onInit && onInit.call(this, vitest);
    };
  }
}

/**
 * @param {Vitest} vitest
 * @param {Write} write
 * @returns {object} a reporter
 */
function recorder(vitest, write) {
  /** @type {(task: Task) => void} */
  const writeAll = (task) => {
    write(task.id, resultOf(task));
    (task.tasks || []).forEach(writeAll);
  };
  /** @type {(files: unknown, errors?: {VITEST_TEST_PATH?: string}[]) => void} */
  const onEnd = (_, errors = []) => {
    vitest.state.getFiles().forEach(writeAll);
    errors.forEach((error, i) => {
      const file = (error && error.VITEST_TEST_PATH) || process.cwd();
      write(`unhandled ${i}`, { file, status: 'failed', message: messageOf(error) });
    });
  };
  return {
    /** @type {(updates: [string][]) => void} */
    onTaskUpdate(updates) {
      for (const [id] of updates) {
        const task = vitest.state.idMap.get(id);
        if (task) write(id, resultOf(task));
      }
    },
    onTestRunEnd: onEnd,
    onFinished: onEnd, // before Vitest 3
  };
}

/**
 * @param {Task} task
 * @returns {import('./report.cjs').Result}
 */
function resultOf(task) {
  const file = (task.file || task).filepath;
  const { state = task.mode === 'run' ? 'queued' : task.mode, errors = [] } = task.result || {};
  const message = messageOf(errors[0]);
  if (task.type === 'suite') return { file, status: state === 'fail' && errors.length > 0 ? 'failed' : 'withdrawn', message };

  const names = [task.name];
  for (let group = task.suite; group && !group.filepath; group = group.suite) {
    if (group.name) names.unshift(group.name);
  }
  /** @type {Record<string, import('./report.cjs').Status>} */
  const statuses = { run: 'running', pass: task.fails ? 'skipped' : 'passed', fail: 'failed', skip: 'skipped', todo: 'skipped' };
  return { file, name: names.join(' > '), status: statuses[state] || 'withdrawn', message };
}
