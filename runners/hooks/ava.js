// AVA takes no reporter. So Node loads this first, and it hears what AVA's workers tell it.
const threads = require('worker_threads'), children = require('child_process');
let begun = false;

function follow(worker, file) {
  const waiting = new Set();
  let excused = false;
  if (!begun) {
    begun = true;
    emit('begin');
    process.on('exit', () => emit('done'));
  }
  emit('start', { file, name: '' });
  worker.on('message', ({ ava }) => {
    if (!ava) return;
    const { type, title: name, err } = ava;
    if (type === 'selected-test') emit('plan', { count: 1 });
    if (type === 'selected-test' && !ava.skip && !ava.todo) {
      waiting.add(name);
    } else if (type === 'selected-test' || type === 'test-passed' || type === 'test-failed') {
      waiting.delete(name);
      emit('end', { file, name, outcome: err ? 'failed' : type === 'test-passed' && !ava.knownFailing ? 'passed' : 'skipped', ...failure(err) });
    } else if (err) {
      excused = excused || type === 'hook-failed';
      emit('error', { file, fixture: waiting.size > 0 || type !== 'uncaught-exception', ...failure(err) });
    } else if (type === 'process-exit') {
      emit('stopped', { message: `the process that ran ${file} ended` });
    }
  });
  const ended = () => {
    if (waiting.size > 0 && !excused) emit('stopped', { message: `${file} left tests unfinished` });
    emit('end', { file, name: '' });
  };
  process.on('exit', ended);
  process.setMaxListeners(process.getMaxListeners() + 1);
}

function failure(error) {
  if (!error) return {};
  const details = (error.formattedDetails || error.values || []).map(({ label, formatted }) => `${label}\n${formatted}`).join('\n');
  const thrown = error.type === 'ava' || error.avaAssertionError ? error.message : `${error.name}: ${error.message}`;
  const message = clip(`${error.formattedError || thrown || ''} ${details}`.replace(/\x1b\[[\d;]*m/g, '').trim());
  return { message: message.replace(/\s*\n\s*/g, ' '), trace: clip(`${message}\n${error.stack || ''}`) };
}

const isWorker = (path) => /[/\\]ava[/\\]lib[/\\]worker[/\\]/.test(String(path));
const hidden = (options) => ({ ...options, env: { ...options.env, POING_EVENTS: '' } }); // a runner that a test starts is not ours

if (events) {
  const { Worker } = threads, { fork } = children;
  threads.Worker = new Proxy(Worker, {
    construct(target, [path, options, ...rest], derived) {
      const file = isWorker(path) && options.workerData.options.file;
      const worker = Reflect.construct(target, [path, file ? hidden(options) : options, ...rest], derived);
      if (file) follow(worker, file);
      return worker;
    },
  });
  children.fork = (path, ...rest) => {
    if (!isWorker(path)) return fork(path, ...rest);
    const child = fork(path, rest[0], hidden(rest[1])), { send } = child;
    child.send = (message, ...more) => {
      if (message.ava && message.ava.type === 'options') follow(child, message.ava.options.file);
      return send.call(child, message, ...more);
    };
    return child;
  };
  require('module').syncBuiltinESMExports();
}
