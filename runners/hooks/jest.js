module.exports = class {
  onRunStart() { emit('begin'); }
  onRunComplete() { emit('done'); }
  onTestStart({ path }) { emit('start', { file: path, name: '' }); }
  onTestCaseStart({ path }, test) { emit('start', { file: path, name: title(test) }); }
  onTestCaseResult({ path }, test) { emit('end', { file: path, ...ending(test), early: true }); }

  onTestResult({ path: file }, result) {
    emit('end', { file, name: '' });
    for (const test of result.testResults) emit('end', { file, ...ending(test) });
    if (result.testExecError) {
      const { message, stack } = result.testExecError;
      const trace = clip(`${result.failureMessage}\n${stack || ''}`);
      if (/child process exceptions|worker process .* (terminated|crashed)|worker ran out of memory/.test(message)) {
        emit('stopped', { message: `the process that ran ${file} ended` });
      }
      emit('error', { file, message: clip(message), trace, fixture: result.testResults.length > 0 });
    }
  }
};

function title(test) {
  return [...test.ancestorTitles, test.title].join(' > ');
}

function ending(test) {
  const outcome = test.status === 'passed' || test.status === 'failed' ? test.status : 'skipped';
  const trace = clip(test.failureMessages[0]), [detail] = test.failureDetails || [];
  const { actual, expected } = describe(detail && (detail.matcherResult || detail));
  const values = /\.not\./.test(trace.replace(/\x1b\[\d+m/g, '').split('\n')[0]) ? {} : { actual, expected };
  return { name: title(test), outcome, message: trace.split(/\n\s+at /)[0], trace, ...values };
}
