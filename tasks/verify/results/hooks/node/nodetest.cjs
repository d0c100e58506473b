// Records the tests of node:test. It listens in the process that runs a file, where no test's output can pass for an event,
// and where the command's reporters stay as they are.
'use strict';

const { claim, messageOf } = require('./report.cjs');

/**
 * @typedef {import('./report.cjs').Write} Write
 * @typedef {{cause?: unknown, failureType?: string}} TestError
 * @typedef {object} TestEvent
 * @property {string} name
 * @property {number} nesting
 * @property {string} [file]
 * @property {number} [line]
 * @property {number} [column]
 * @property {string} [type]
 * @property {boolean | string} [skip]
 * @property {boolean | string} [todo]
 * @property {boolean | string} [expectFailure]
 * @property {{type?: string, error?: TestError}} [details]
 */

/** @returns {void} */
exports.install = function install() {
  const flags = `${process.execArgv.join(' ')} ${process.env.NODE_OPTIONS}`;
  if (process.env.NODE_TEST_CONTEXT) {
    recordFile(claim(), process.argv[1]);
  } else if (!process.execArgv.includes('--test')) {
    whenHarnessStarts(() => recordThisProcess(process.argv[1] || '(eval)'));
  } else if (/-isolation[= ]none/.test(flags)) {
    recordThisProcess(undefined);
  }
};

/**
 * Notices a script that uses node:test without --test. The harness listens for beforeExit before it starts a test.
 * @param {() => void} callback
 * @returns {void}
 */
function whenHarnessStarts(callback) {
  process.on('newListener', function check(/** @type {string} */ event) {
    const loaded = /** @type {{moduleLoadList?: string[]}} */ (process).moduleLoadList || [];
    if (event === 'beforeExit' && loaded.includes('NativeModule internal/test_runner/harness')) {
      process.removeListener('newListener', check);
      callback();
    }
  });
}

/**
 * Records a process that `node --test` started for one file, and how that process ends.
 * @param {Write | undefined} write
 * @param {string} file
 * @returns {void}
 */
function recordFile(write, file) {
  if (!write) return;
  const recorder = new Recorder(write, file);
  let crash = '';
  write('file', { file, status: 'running' });
  listen((type, event) => recorder.handle(type, event));
  process.on('uncaughtExceptionMonitor', (error) => {
    crash = crash || messageOf(error);
  });
  process.on('exit', (code) => {
    const failed = code !== 0 && !recorder.hasFailure();
    write('file', { file, status: failed ? 'failed' : 'withdrawn', message: crash || `the process exited with status ${code}` });
  });
}

/**
 * Records the tests that run in this process. If it only starts files, through run(), each of those records its own.
 * @param {string | undefined} file
 * @returns {void}
 */
function recordThisProcess(file) {
  /** @type {Recorder | undefined} */
  let recorder;
  let decided = false;
  listen((type, event) => {
    if (!decided && type === 'test:enqueue') {
      decided = true;
      const write = file && isFile(event) ? undefined : claim();
      recorder = write && new Recorder(write, file);
    }
    if (recorder) recorder.handle(type, event);
  });
}

/**
 * Says whether an event is of the test that Node makes up for a whole file.
 * @param {TestEvent} event
 * @returns {boolean}
 */
function isFile(event) {
  return event.nesting === 0 && require('path').resolve(event.name) === event.file;
}

/**
 * Calls handle with each event of the harness's stream, which Node gives no way to reach.
 * @param {(type: string, event: TestEvent) => void} handle
 * @returns {void}
 */
function listen(handle) {
  const { prototype } = require('stream').Readable;
  const inherited = Object.getPrototypeOf(prototype);
  const own = Object.getOwnPropertyDescriptor(prototype, 'emit');
  Object.defineProperty(prototype, 'emit', {
    configurable: true,
    writable: true,
    /** @type {(this: object, ...args: [string, TestEvent]) => boolean} */
    value: function emit(...args) {
      if (typeof args[0] === 'string' && args[0].startsWith('test:') && this.constructor.name === 'TestsStream') handle(args[0], args[1]);
      return (own ? own.value : inherited.emit).apply(this, args);
    },
  });
}

class Recorder {
  /**
   * @param {Write} write
   * @param {string | undefined} file the file of all tests, if there is one
   */
  constructor(write, file) {
    this.write = write;
    this.file = file;
    this.count = 0;
    this.failed = false;
    /** @type {Map<string, string[]>} the ids of the tests that are running, by where they are defined */
    this.running = new Map();
    /** @type {{name: string, id: string, key: string}[]} the test that began last, and those above it */
    this.begun = [];
    /** @type {string[]} the same for the test that is being reported. Tests are reported in order, even if they ran at once. */
    this.reported = [];
  }

  /** @returns {boolean} whether a test has failed or is still running */
  hasFailure() {
    return this.failed || [...this.running.values()].some((ids) => ids.length > 0);
  }

  /**
   * @param {string} type
   * @param {TestEvent} event
   * @returns {void}
   */
  handle(type, event) {
    if (type === 'test:dequeue') {
      this.begin(event);
    } else if (type === 'test:start') {
      this.reported.splice(event.nesting, Infinity, event.name);
    } else if (type === 'test:pass' || type === 'test:fail') {
      this.end(event, type === 'test:pass');
    }
  }

  /**
   * @param {TestEvent} event
   * @returns {void}
   */
  begin(event) {
    const id = String(++this.count);
    const key = keyOf(event);
    this.running.set(key, [...(this.running.get(key) || []), id]);
    this.begun.splice(event.nesting, Infinity, { name: event.name, id, key });
    // Node 20 tells a group from a test only at its end. Either way, what runs inside it now stands for it.
    const parent = this.begun[this.begun.length - 2];
    if (parent && (this.running.get(parent.key) || []).includes(parent.id)) this.write(parent.id, { status: 'withdrawn' });
    this.write(id, { file: this.file || event.file, name: this.begun.map((test) => test.name).join(' > '), status: 'running' });
  }

  /**
   * @param {TestEvent} event
   * @param {boolean} passed
   * @returns {void}
   */
  end(event, passed) {
    const id = (this.running.get(keyOf(event)) || []).shift() || String(++this.count);
    const file = this.file || event.file;
    const name = [...this.reported.slice(0, event.nesting), event.name].join(' > ');
    const { type, error = {} } = event.details || {};
    const skipped = [event.skip, event.todo, event.expectFailure].some((mark) => mark !== undefined && mark !== false);
    const status = skipped ? 'skipped' : passed ? 'passed' : 'failed';
    const message = status === 'failed' ? messageOf(error.cause || error) : '';
    this.failed = this.failed || status === 'failed';
    if (type !== 'suite' && !isFile(event)) {
      this.write(id, { file, name, status, message });
    } else if (status === 'failed' && error.failureType !== 'subtestsFailed') {
      this.write(id, { file, status, message: `${name}: ${message}` });
    } else {
      this.write(id, { status: 'withdrawn' });
    }
  }
}

/**
 * @param {TestEvent} event
 * @returns {string}
 */
function keyOf(event) {
  return [event.nesting, event.file, event.line, event.column, event.name].join(':');
}
