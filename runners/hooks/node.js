module.exports = async function* (source) {
  const names = [], begun = [], stderr = new Map(), running = new Map(), waiting = new Map();
  const path = (file) => file && (file.startsWith('file:') ? require('url').fileURLToPath(file) : require('path').resolve(file));
  emit('begin');
  for await (const { type, data } of source) {
    const file = path(data.file), key = `${file}:${data.line}:${data.name}`;
    const whole = data.nesting === 0 && (!file || file === path(data.name));
    if (!whole && data.nesting === 0) waiting.set(file, (waiting.get(file) || 0) + ({ 'test:enqueue': 1, 'test:pass': -1, 'test:fail': -1 }[type] || 0));
    if (type === 'test:stderr') {
      stderr.set(file, clip((stderr.get(file) || '') + data.message));
      yield data.message;
    } else if (type === 'test:dequeue') {
      begun.splice(data.nesting, Infinity, data.name);
      running.set(key, { file, name: whole ? '' : begun.join(' > '), line: whole ? 0 : data.line });
      emit('start', running.get(key));
    } else if (type === 'test:complete' && whole) {
      emit('end', { file, name: '' });
    } else if (type === 'test:start') {
      names.splice(data.nesting, Infinity, data.name);
    } else if (type === 'test:pass' || type === 'test:fail') {
      if (running.has(key)) emit('end', running.get(key));
      const name = [...names.slice(0, data.nesting), data.name].join(' > ');
      const error = data.details.error, subtest = !!error && error.failureType === 'subtestsFailed';
      const failure = error ? describe(error.cause || error) : {};
      const outcome = data.skip || data.todo ? 'skipped' : error ? 'failed' : 'passed';
      if (error) yield `failed: ${name}\n${failure.message}\n`;
      if (whole) endFile(file || data.name, error, stderr.get(file));
      else if (data.details.type !== 'suite') emit('end', { file, name, line: data.line, outcome, subtest, ...failure });
      else if (error && !subtest) emit('error', { file, fixture: true, ...failure });
    }
  }
  for (const [file, count] of waiting) if (count > 0) emit('stopped', { message: `the process that ran ${file} ended` });
  emit('done');
};

// Node reports a file as a test of its own if it crashed or reported no tests.
function endFile(file, error, trace = '') {
  const source = statSync(file).isFile() ? readFileSync(file, 'utf8') : '';
  // An indented test may stand under a condition, or in a helper, so a file that ends well need not report it.
  const script = !(error ? /^\s*(await )?(test|it|describe|suite)\(/m : /^(await )?(test|it|describe|suite)\(/m).test(source);
  const message = (trace.match(/^\w*Error.*/m) || [error ? 'the test file ended with a failure' : ''])[0];
  if (script && !/^SyntaxError|Cannot find/.test(message)) {
    emit('end', { file, name: 'the whole file', outcome: error ? 'failed' : 'passed', message, trace });
  } else if (error) {
    if (!/^\w*Error/m.test(trace)) emit('stopped', { message: `the process that ran ${file} ended` });
    emit('error', { file, message, trace });
  } else if (!process.execArgv.some((arg) => /^--test-(name-pattern|only|skip-pattern)/.test(arg))) {
    emit('stopped', { message: `the process that ran ${file} ended` });
    emit('error', { file, fixture: true, message: 'the test file ended without reporting its tests' });
  }
}
