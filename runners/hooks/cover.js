// Every Node process of a check loads this file first. It reads V8's count of
// each block that ran, and reports the tokens of Poing's files that lie in them.
const fs = require('fs'), vm = require('vm'), { isMainThread, threadId, workerData, MessagePort } = require('worker_threads');
const { appendFileSync, mkdirSync, readFileSync, readdirSync } = fs; // bound now, because tests replace such functions
const { parse, stringify } = JSON, { now } = Date, { dirname, resolve } = require('path'), { fileURLToPath } = require('url');

const root = `${process.env.POING_ROOT}/`, sharedFolder = process.env.NODE_V8_COVERAGE;
const files = parse(readFileSync(`${__dirname}/probed`, 'utf8')); // by path, the file that lists its tokens
const emit = (record) => appendFileSync(`${__dirname}/hits`, `${stringify(record)}\n`);
const own = (path) => path.startsWith(root) && !path.includes('/node_modules/');
const pathOf = (url = '') => (url.startsWith('file:') ? fileURLToPath(url) : url).replace(/\?.*/, '');
const memo = (compute, known = new Map()) => (key) => (known.has(key) ? known : known.set(key, compute(key))).get(key);
const onDisk = memo((path) => { try { return readFileSync(path, 'utf8').replace(/^\ufeff/, ''); } catch { return ''; } });
const tokensOf = memo((path) => parse(readFileSync(`${__dirname}/${files[path]}`, 'utf8'))); // [line, column, last line]
const lineStarts = (text) => [0, ...Array.from(text.matchAll(/\r\n|[\n\r\u2028\u2029]/g), (m) => m.index + m[0].length)];

// Where tokens went

const mapAddress = (source) => (source.slice(source.lastIndexOf('# sourceMappingURL=')).match(/^# sourceMappingURL=(\S+)/) || [])[1];

function sourceMap(path, source) {
  const address = mapAddress(source);
  if (!address) return null;
  const file = address.startsWith('data:') ? path : resolve(dirname(path), address);
  const map = parse(file === path ? Buffer.from(address.slice(address.indexOf(',') + 1), 'base64') : onDisk(file) || 'null');
  if (!map || !map.sources) return null;
  let sources = map.sources.map((name) => resolve(dirname(file), pathOf(map.sourceRoot || ''), pathOf(name || '')));
  if (files[path] && sources.length === 1) sources = [path]; // tools differ in what the name is relative to
  return { sources, mappings: map.mappings };
}

// The function that Jest and Vitest put around a module, which its map leaves out.
const wrapper = /^(\(\{"Object\.<anonymous>":function\([^)]*\)\{|'use strict';async \([^)]*\)=>\{\{)?/;
const digits = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/';

function* segments(mappings, source) {
  const starts = lineStarts(source), at = [0, 0, 0, 0, 0];
  starts[0] = source.match(wrapper)[0].length;
  for (const [line, text] of mappings.split(';').entries()) {
    at[0] = 0;
    for (const segment of text.split(',')) {
      let field = 0, value = 0, shift = 0;
      for (const letter of segment) {
        const digit = digits.indexOf(letter);
        value |= (digit & 31) << shift;
        shift += 5;
        if (digit < 32) [at[field], value, shift, field] = [at[field] + (value & 1 ? -(value >> 1) : value >> 1), 0, 0, field + 1];
      }
      if (field >= 4) yield { offset: starts[line] + at[0], source: at[1], place: `${at[2] + 1}:${at[3]}` };
    }
  }
}

// Lists [token, offset in the script] for each of our files that a script was made from.
function locate(path, source) {
  const found = new Map(), map = sourceMap(path, source), original = files[path] && onDisk(path);
  const firstLine = original ? original.indexOf('\n') + 1 : 0; // a #! line may have been removed
  let shift = original ? source.indexOf(original.slice(firstLine < original.length ? firstLine : 0)) : -1;
  if (shift >= 0 && firstLine < original.length) shift -= firstLine;
  else if (shift < 0) shift = original && !map && process.features.typescript && /\.[cm]?ts$/.test(path) ? 0 : NaN; // Node blanks types out
  if (!Number.isNaN(shift) && (!map || mapAddress(original))) {
    const starts = lineStarts(original);
    found.set(path, tokensOf(path).map(([line, column], token) => [token, shift + starts[line - 1] + column]));
  } else if (map && map.sources.some((name) => files[name])) {
    const indexes = memo((name) => new Map(tokensOf(name).map(([line, column], token) => [`${line}:${column}`, token])));
    for (const name of map.sources) if (files[name]) found.set(name, []);
    for (const { offset, source: index, place } of segments(map.mappings, source)) {
      const name = map.sources[index], token = files[name] && indexes(name).get(place);
      if (token !== undefined) found.get(name).push([token, offset]);
    }
  }
  if (files[path] && !found.has(path)) emit({ path: path.slice(root.length), unmeasured: true });
  for (const [name, places] of found) {
    const lines = {}, tokens = tokensOf(name);
    for (const [token] of places) for (let line = tokens[token][0]; line <= tokens[token][2]; line++) (lines[line] = lines[line] || []).push(token);
    emit({ path: name.slice(root.length), lines });
  }
  return found;
}

// What ran

const compiled = new Map(); // the source of each of the project's scripts that went through vm
const located = memo((path) => memo((source) => locate(path, source)));
const matters = (path) => files[path] || (own(path) && mapAddress(onDisk(path)));
let session, borrowed = false, open = false, loaded = new Set();

const wholeLength = new Map(); // of each script, which only its first counts show

function report(scripts, sourceOf = () => undefined, testFile = undefined) {
  const hits = {};
  if (testFile) loaded.add(testFile);
  for (const { url, scriptId, functions } of scripts) {
    const path = pathOf(url);
    if (own(path) && !jest) loaded.add(path); // Jest's counts may reach back to earlier test files
    if (!matters(path)) continue;
    const ranges = functions.flatMap((f) => f.ranges);
    ranges.sort((a, b) => a.startOffset - b.startOffset || b.endOffset - a.endOffset);
    if (!wholeLength.has(scriptId) && ranges.length > 0) wholeLength.set(scriptId, ranges[0].endOffset);
    const asOnDisk = wholeLength.get(scriptId) === onDisk(path).length;
    const source = compiled.get(path) || (!asOnDisk && sourceOf(scriptId)) || onDisk(path), ran = new Uint8Array(source.length);
    for (const { startOffset, endOffset, count } of ranges) ran.fill(count > 0, startOffset, endOffset);
    for (const [name, places] of located(path)(source)) {
      const key = name.slice(root.length);
      hits[key] = [...new Set([...(hits[key] || []), ...places.filter(([, offset]) => ran[offset]).map(([token]) => token)])];
    }
  }
  emit({ hits, scripts: [...loaded].map((path) => path.slice(root.length)), working: true, open: open ? -1 : 0 });
  [open, loaded] = [false, new Set()];
}

// Taking the counts clears them. So where the project measures coverage too, we read what it takes.
let inspector;
try { inspector = require('inspector'); } catch { return; }
const { post } = inspector.Session.prototype;
inspector.Session.prototype.post = function (method, ...args) {
  const callback = args[args.length - 1];
  if (method === 'Profiler.startPreciseCoverage') borrowed = true;
  if (method === 'Profiler.takePreciseCoverage' && typeof callback === 'function') {
    args[args.length - 1] = (error, taken) => {
      if (taken) guarded(report)(taken.result);
      callback(error, taken);
    };
  }
  return post.call(this, method, ...args);
};

function ask(method, params) {
  let answer; // a session on the same thread answers at once
  post.call(session, method, params, (_, result) => { answer = result; });
  return answer;
}

function start() {
  if (session || borrowed) return;
  session = new inspector.Session();
  session.connect();
  if (sharedFolder) return;
  ask('Profiler.enable');
  ask('Profiler.startPreciseCoverage', { callCount: true, detailed: true });
}

function takeShared() {
  mkdirSync(sharedFolder, { recursive: true });
  const began = now(), before = new Set(readdirSync(sharedFolder));
  require('v8').takeCoverage();
  const name = readdirSync(sharedFolder).find((file) => !before.has(file) && file.startsWith(`coverage-${process.pid}-`) && file.endsWith(`-${threadId}.json`));
  for (const taken = now(); now() === taken && now() >= began;); // the next file is named by its millisecond
  return parse(readFileSync(`${sharedFolder}/${name}`, 'utf8'));
}

// The debugger has the source of any script, but ends the counting when it is turned off.
function take(last) {
  if (!session || borrowed) return;
  const { result } = sharedFolder ? takeShared() : ask('Profiler.takePreciseCoverage');
  const sourceOf = memo((scriptId) => last && ask('Debugger.enable') && (ask('Debugger.getScriptSource', { scriptId }) || {}).scriptSource);
  for (const [scripts, testFile] of [...earlier.splice(0), [result, running]]) report(scripts, sourceOf, testFile);
}

// Mocha runs all test files in one process, and its reporter says when it turns to the next.
const earlier = []; // the counts of each, kept until their scripts' sources can be had
let running, spent = 0;

function turnTo(testFile) {
  if (!session || borrowed || sharedFolder || !testFile || testFile === running) return;
  // Taking costs some milliseconds, so beyond a twentieth of the run the other files go together.
  const began = now(), next = spent < 20 + process.uptime() * 50 && own(testFile) ? testFile : undefined;
  if (!next && !running) return;
  earlier.push([ask('Profiler.takePreciseCoverage').result.filter(({ url }) => own(pathOf(url))), running]);
  [running, spent] = [next, spent + now() - began];
}

// Counting keeps every function alive, and with it each of Jest's test files' whole environment. But starting
// and stopping walk the heap and discard all optimised code, so it stops only when there is much to free.
const maxKept = 256 << 20;
let leastUsed = Infinity;

function endJestFile() {
  if (open) take();
  if (!session || borrowed || sharedFolder) return;
  const { used_heap_size: used, heap_size_limit: limit } = require('v8').getHeapStatistics();
  leastUsed = Math.min(leastUsed, used);
  if (used < Math.min(leastUsed + maxKept, limit / 2)) return;
  ask('Profiler.stopPreciseCoverage');
  session.disconnect();
  [session, leastUsed] = [null, Infinity];
}

function markOpen() {
  if (!open) emit({ open: 1 });
  open = true;
}

function guarded(action) {
  return (...args) => {
    try { return action(...args); } catch { for (const path of Object.keys(files)) emit({ path: path.slice(root.length), unmeasured: true }); }
  };
}

function before(owner, name, action) {
  const original = owner[name];
  if (!original) return;
  const call = (args) => guarded(action)(...args) || args;
  owner[name] = new Proxy(original, {
    apply: (target, self, args) => Reflect.apply(target, self, call(args)),
    construct: (target, args, derived) => Reflect.construct(target, call(args), derived),
  });
}

// Jest and Vitest compile the project's files through vm. Counting waits for that, to spare their own code.
const [pid, inherited] = (process.env.POING_RUNNER || '').split(' '); // a thread does not know its program
const runner = Number(pid) === process.pid ? inherited : (/node_modules\/(?:.*\/)?(jest|react-scripts|vitest|tinypool)/.exec(process.argv[1] || '') || [])[1];
if (runner) process.env.POING_RUNNER = `${process.pid} ${runner}`;
const jest = runner === 'jest' || runner === 'react-scripts';
let copies = 0;

function compiling(source, ...rest) {
  const options = rest[rest.length - 1] || {}, path = pathOf(options.filename || options.identifier);
  if (!own(path)) return undefined;
  loaded.add(path);
  if (matters(path) || !jest) {
    start();
    markOpen();
  }
  if (!matters(path)) return undefined;
  compiled.set(path, source);
  return [`${source}\n//${copies++}`, ...rest]; // V8's cached code would have no counters
}

if (runner) {
  for (const name of ['Script', 'SourceTextModule', 'compileFunction', 'runInThisContext']) before(vm, name, compiling);
  before(vm, 'createContext', () => {
    if (!/jest-environment|environment-jsdom/.test(new Error().stack)) return;
    endJestFile();
    loaded = new Set();
  });
  // A worker may be killed as soon as it has said that its file is done.
  const sending = (message) => {
    if (message && (jest ? message[0] === 0 : (message.taskId !== undefined && 'result' in message) || message.type === 'testfileFinished')) (jest ? endJestFile : take)();
  };
  before(process, 'send', sending);
  before(MessagePort.prototype, 'postMessage', sending);
} else if (!process.execArgv.includes('--test') || /isolation=none/.test(process.execArgv)) { // else it only starts others
  guarded(start)();
  if (isMainThread || (workerData && workerData.options && workerData.options.file)) markOpen(); // or a worker of AVA
}
process.on('exit', guarded(() => (session ? take(true) : runner && emit({ working: true }))));
process.on('poing:file', guarded(turnTo));
