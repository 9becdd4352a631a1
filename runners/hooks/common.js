// Each reporter for a JavaScript test runner is this file followed by its own.
const { appendFileSync, readFileSync, statSync } = require('fs');
const { inspect } = require('util');

const events = process.env.POING_EVENTS;
const emit = (event, fields) => appendFileSync(events, JSON.stringify({ event, ...fields }) + '\n');
const show = (value) => inspect(value, { depth: 3, breakLength: Infinity, compact: true }).slice(0, 400);
const clip = (text) => String(text || '').slice(0, 16000);

function describe(error, format = show) {
  if (!error || typeof error !== 'object') return { message: clip(error) };
  const failure = { message: clip(`${error.name || 'Error'}: ${error.message}`), trace: clip(error.stack) };
  const compared = error.actual !== undefined || error.expected !== undefined;
  if (compared && !/^(not|throws|rejects|doesNot|fail)/.test(error.operator)) {
    failure.actual = format(error.actual);
    failure.expected = format(error.expected);
  }
  return failure;
}
