module.exports = function (runner) {
  // Mocha has titlePath only since version 4.
  const titles = (node) => (node.parent ? [...titles(node.parent), node.title] : []);
  const identify = (test) => ({ file: test.file, name: titles(test).join(' > ') });
  runner.on('start', () => {
    emit('begin');
    emit('plan', { count: runner.total });
  });
  runner.on('suite', (suite) => { suite.bail(false); process.emit('poing:file', suite.file); });
  runner.on('end', () => {
    if (runner._abort) emit('stopped', { message: 'Mocha gave up at an error outside the tests' });
    emit('done');
  });
  runner.on('test', (test) => emit('start', identify(test)));
  runner.on('pass', (test) => emit('end', { ...identify(test), outcome: 'passed' }));
  runner.on('pending', (test) => emit('end', { ...identify(test), outcome: 'skipped' }));
  runner.on('fail', (test, error) => {
    // A hook that fails takes the place of the test that was about to run.
    const victim = test.type === 'hook' && /before each/.test(test.title) ? test.ctx.currentTest : test;
    console.log(`failed: ${test.fullTitle()}\n${error.message}`);
    if (victim && victim.type === 'test') emit('end', { ...identify(victim), outcome: 'failed', ...describe(error) });
    else emit('error', { file: test.file, fixture: true, ...describe(error) });
  });
};
