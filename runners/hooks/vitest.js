// Vitest has already turned an error's two values into text.
const failure = (error) => describe(error, (value) => String(value).replace(/\s+/g, ' '));

function ending(task) {
  const { state, errors = [] } = task.result || {};
  return { outcome: { pass: 'passed', fail: 'failed' }[state] || 'skipped', ...(errors.length ? failure(errors[0]) : {}) };
}

function walk(file, task, names, excused) {
  if (!task.tasks) {
    const ended = ['pass', 'fail', 'skip', 'todo'].includes((task.result || {}).state);
    if (task.mode === 'run' && !ended && !excused) emit('stopped', { message: `the process that ran ${file} ended` });
    emit('end', { file, name: names.join(' > '), ...ending(task) });
    return;
  }
  const { errors = [] } = task.result || {};
  for (const error of errors) {
    const { id = '', loc: { line, column } = {} } = error.__vitest_rollup_error__ || error;
    const source = require('fs').existsSync(id) ? id : `.${id}`; // Vite's paths start at the project
    const place = line && !/: ERROR: /.test(error.message) ? { file: source, line, column: column + 1 } : { file };
    emit('error', { ...place, fixture: task.tasks.length > 0, ...failure(error) });
  }
  for (const child of task.tasks) walk(file, child, [...names, child.name], excused || errors.length > 0);
}

module.exports = class {
  reported = new Set();

  onInit() { emit('begin'); }
  // Only files are followed. Workers hold back their news for a moment, so the
  // last test heard of before an endless loop may be one that has since passed.
  onTestModuleQueued({ moduleId }) { emit('start', { file: moduleId, name: '' }); }
  onTestCaseResult({ module, fullName, task }) {
    // Vitest may tell of a test after the end of its file.
    if (!this.reported.has(module.task.id)) emit('end', { file: module.moduleId, name: fullName, ...ending(task), early: true });
  }
  onTestModuleEnd({ task }) { this.report(task); }
  onTestRunEnd(modules, errors) { this.onFinished(modules.map((module) => module.task), errors); }

  // Before version 3 this is the only one of these that is called.
  onFinished(files = [], errors = []) {
    if (this.finished) return;
    this.finished = true;
    files.forEach((file) => this.report(file));
    if (errors.some((error) => /Worker exited unexpectedly|Channel closed|Worker \w+ emitted error/.test(error.message))) {
      emit('stopped', { message: 'a process that ran tests ended' });
    }
    errors.forEach((error) => emit('error', { fixture: true, ...failure(error) }));
    emit('done');
  }

  report(file) {
    if (this.reported.has(file.id)) return;
    this.reported.add(file.id);
    emit('end', { file: file.filepath, name: '' });
    walk(file.filepath, file, []);
  }
};
