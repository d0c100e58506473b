// Records Mocha's tests, by listening to its runner. Mocha takes only one reporter, and that is the project's.
'use strict';

const EventEmitter = require('events');
const { claim, messageOf } = require('./report.cjs');

/**
 * @typedef {import('./report.cjs').Write} Write
 * @typedef {import('./report.cjs').Status} Status
 * @typedef {{type?: string, title: string, file?: string, titlePath?: () => string[], fullTitle: () => string}} Runnable a test or a hook
 * @typedef {EventEmitter} Runner
 */

/** The suite of a failure that belongs to no file. */
const wholeRun = 'mocha';

/** @type {Write | undefined} */
let claimed;
let running = false;
let count = 0;

/**
 * A runner is known by its methods as it is made, since the ways to start Mocha and the names of its files vary.
 * @param {string} script
 * @returns {void}
 */
exports.install = function install(script) {
  const emitter = /** @type {{init: (this: Runner, ...args: unknown[]) => void}} */ (/** @type {unknown} */ (EventEmitter));
  const { init } = emitter;
  emitter.init = function (...args) {
    init.apply(this, args);
    watch(this);
  };
  if (!/\/_?mocha(\.js)?$|\/mocha\/lib\/cli\/cli\.js$/.test(script)) return;
  recordFailureToLoad();
  // An old release's runner does not call EventEmitter's constructor, but listens to itself in its own.
  const { on } = EventEmitter.prototype;
  EventEmitter.prototype.on = function (event, listener) {
    if (event === 'hook end') watch(this);
    return on.call(this, event, listener);
  };
};

/**
 * Records an emitter that is a runner, unless a test starts it. A second call for the same one adds nothing.
 * @param {Runner} runner
 * @returns {void}
 */
function watch(runner) {
  if (!('runSuite' in runner && 'hookUp' in runner)) return;
  const write = (claimed = claimed || claim());
  if (!write) return;
  runner.once('start', () => {
    if (running) return;
    running = true;
    runner.prependOnceListener('end', () => (running = false));
    record(runner, write);
  });
}

/**
 * Its listeners come first, since a reporter may change an error or end the process.
 * @param {Runner} runner
 * @param {Write} write
 * @returns {void}
 */
function record(runner, write) {
  /** @type {{id: string, test: Runnable} | undefined} the test that has begun and has no result */
  let open;
  /** @type {(test: Runnable, status: Status, message?: string) => void} */
  const update = (test, status, message) => {
    const name = nameOf(test);
    const id = open && nameOf(open.test) === name ? open.id : String(++count); // a test that is tried again begins again
    open = status === 'running' ? { id, test } : undefined;
    write(id, { suite: test.file ? undefined : wholeRun, file: test.file, name, status, message });
  };
  runner.prependListener('test', (/** @type {Runnable} */ test) => update(test, 'running'));
  runner.prependListener('pass', (/** @type {Runnable} */ test) => update(test, 'passed'));
  runner.prependListener('pending', (/** @type {Runnable} */ test) => {
    if (test.type !== 'hook') update(test, 'skipped');
  });
  runner.prependListener('fail', (/** @type {Runnable} */ failed, /** @type {unknown} */ error) => {
    if (failed.type === 'test') return update(failed, 'failed', messageOf(error));
    const message = `${failed.title}: ${messageOf(error)}`;
    if (open) update(open.test, 'failed', message);
    write(String(++count), { suite: failed.file ? undefined : wholeRun, file: failed.file, status: 'failed', message });
  });
}

/**
 * Records the error with which Mocha's command ends before it has a runner. Mocha catches it, and only prints it.
 * @returns {void}
 */
function recordFailureToLoad() {
  let message = '';
  const print = console.error;
  console.error = function error(...args) {
    if (!claimed) message = messageOf(args.find((arg) => arg instanceof Error)) || message;
    return print.apply(this, args);
  };
  process.on('uncaughtExceptionMonitor', (error) => (message = messageOf(error)));
  process.on('exit', (code) => {
    const write = code !== 0 && message && claim();
    if (write) write('load', { suite: wholeRun, status: 'failed', message });
  });
}

/**
 * @param {Runnable} test
 * @returns {string}
 */
function nameOf(test) {
  return test.titlePath ? test.titlePath().join(' > ') : test.fullTitle(); // the first since Mocha 4
}
