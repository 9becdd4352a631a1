package runners

import (
	"path"
	"slices"
	"strings"

	"poing/internal/lazy"

	"mvdan.cc/sh/v3/syntax"
)

// step is one command of a script. Its words are kept as shell source, so that
// variables and globs are expanded only when it runs.
type step struct {
	start   string   // the folder that the script starts in
	dir     string   // the folder that this step runs in
	prelude []string // earlier commands that only change the shell's state
	env     []string // assignments before the command
	words   []string // nil if it is more than a simple command
	script  string   // the command, where words is nil
	source  string
	origin  string // the whole command that it is a step of
	label   string // the name of the package script that it is in
	kind    Kind
	tool    *tool
	split   int  // where the tool's arguments begin in words
	chained bool // a later step may need what it leaves
	purpose bool // it is what a script that is named for tests is there to run
}

func (s step) String() string {
	return strings.TrimSpace(strings.Join(slices.Concat(s.env, s.words), " ") + " " + s.script)
}

// sameAs reports whether two steps run one command in one folder, with the shell in one state.
func (s step) sameAs(other step) bool {
	state := func(s step) []string {
		return slices.DeleteFunc(slices.Clone(s.prelude), func(line string) bool { return strings.HasPrefix(line, "cd ") })
	}
	return s.dir == other.dir && s.String() == other.String() && slices.Equal(state(s), state(other))
}

// builds reports whether a step may make what a later one needs.
func (s step) builds() bool { return s.kind == Build && !slices.Contains(s.words, "--noEmit") }

func (s step) lints() bool { return linter().MatchString(strings.Join(s.words, " ")) }

func (s step) movesFiles() bool {
	return len(s.words) > 0 && slices.Contains([]string{"mkdir", "rm", "rimraf", "cp", "mv", "ln", "touch", "chmod"}, s.words[0])
}

// The bounds on scripts that call scripts; past them a call is run as it stands.
const (
	maxDepth    = 8
	maxFollowed = 200
)

// steps splits a command at &&, and follows it into package scripts and make
// targets. A step that is no known tool is a build step, unless it is the last.
func (r *repo) steps(dir, command, source string, kind Kind) []step {
	r.followed = 0
	steps := r.expand(step{start: dir, dir: dir, source: source}, command, 0)
	if len(steps) == 0 {
		steps = []step{{start: dir, dir: dir, source: source, script: command}}
	}
	tested := slices.ContainsFunc(steps, func(s step) bool { return s.tool != nil && s.tool.kind == Tests })
	for i := range steps {
		s := &steps[i]
		s.origin, s.chained = command, i < len(steps)-1
		switch {
		case s.tool != nil:
			s.kind = s.tool.kind
		case s.kind != "":
		case s.lints() && len(steps) > 1:
			s.kind = Lint
		case s.movesFiles(), kind == Tests && (tested || s.chained && !s.purpose) && !testWords().MatchString(s.String()):
			s.kind = Build
		default:
			s.kind = kind
		}
		if s.kind == Lint && s.tool == nil {
			s.readOnly()
		}
	}
	return steps
}

// linter matches the programs that only judge the source. In a test script they build nothing for the tests.
var linter = lazy.Regexp(`^(?:npx |bunx |(?:pnpm|yarn) (?:exec )?|python[\d.]* -m )?(?:xo|(?:semi|ts-)?standard|prettier|oxlint|oxfmt|biome|dprint|[tj]s[lh]int|stylelint|markdownlint\S*|cspell|knip|` +
	`tsd|tstyche|flow|attw|publint|size-limit|flake8|pylint|pyright|black|isort|rubocop)(?: |$)`)

var fixFlag = lazy.Regexp(` --(?:fix|write|cache)(\s|$)`)

// readOnly turns off the fixing of a linter that is no known tool.
func (s *step) readOnly() {
	if text := s.String(); strings.Contains(text, "prettier") && strings.Contains(text, " --write") {
		s.script = strings.ReplaceAll(s.script, " --write", " --check")
		if i := slices.Index(s.words, "--write"); i >= 0 {
			s.words[i] = "--check"
		}
	}
	s.words, s.script = without(s.words, "--fix", "--write", "--cache"), fixFlag().ReplaceAllString(s.script, "$1")
}

var testWords = lazy.Regexp(`test|spec|\b(?:karma|cypress|jasmine|ava|tape?|uvu|borp|bnt|qunit|bats|tox|nox)\b`)

// expand returns the steps of a command that runs in the state of outer.
func (r *repo) expand(outer step, command string, depth int) []step {
	outer.words, outer.script, outer.tool = nil, "", nil
	file, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil || len(file.Stmts) != 1 {
		outer.script = command
		return []step{outer}
	}
	var steps []step
	for _, stmt := range chain(file.Stmts[0]) {
		s := outer
		call, simple := stmt.Cmd.(*syntax.CallExpr)
		if _, declares := stmt.Cmd.(*syntax.DeclClause); declares || simple && len(call.Args) == 0 && len(stmt.Redirs) == 0 {
			outer.prelude = append(slices.Clip(outer.prelude), printed(stmt))
			continue
		}
		silenced := simple && changesShell(call) && strings.Contains(printed(stmt), ">/dev/null")
		if !simple || stmt.Negated || stmt.Background || slices.ContainsFunc(stmt.Redirs, changesOutput) && !silenced {
			s.script = printed(stmt)
			steps = append(steps, s)
			continue
		}
		for _, assign := range call.Assigns {
			s.env = append(slices.Clip(s.env), printed(assign))
		}
		for _, word := range call.Args {
			s.words = append(s.words, canonical(word))
		}
		if s.unwrap(); len(s.words) == 0 {
			continue
		}
		switch {
		case changesShell(call):
			r.carry(&outer, s.words)
		case !aside().MatchString(strings.Join(s.words, " ")):
			steps = append(steps, r.follow(s, depth)...)
		}
	}
	return steps
}

// aside matches the commands that have no bearing on a result: they print, or clear a cache that a rerun passes over anyway.
var aside = lazy.Regexp(`^(?:echo|date|printf|go clean -testcache$)(?: |$)`)

// changesShell reports whether a command is there for its effect on later ones.
func changesShell(call *syntax.CallExpr) bool {
	return len(call.Args) > 0 && slices.Contains([]string{"cd", "source", ".", "set", "unset", "umask", "ulimit", "eval"}, call.Args[0].Lit())
}

// carry makes such a command run before each step that is made from outer.
func (r *repo) carry(outer *step, words []string) {
	switch last := words[len(words)-1]; words[0] {
	case "source", ".":
		// Unlike bash, sh would look on the PATH, and exit if there is no such file.
		if !strings.ContainsAny(last, "/$") {
			last = "./" + last
		}
		words = []string{"command", ".", last}
	case "cd":
		if to := join(outer.dir, unquote(last)); len(r.under(to)) > 0 {
			outer.dir = to
		}
	}
	outer.prelude = append(slices.Clip(outer.prelude), strings.Join(words, " "))
}

// follow names a simple command's tool, or replaces it by what it stands for.
func (r *repo) follow(s step, depth int) []step {
	if r.followed++; depth < maxDepth && r.followed < maxFollowed {
		if steps := r.workspaceScript(s, depth+1); steps != nil {
			return steps
		}
		if steps := r.packageScript(s, depth+1); steps != nil {
			return steps
		}
		if steps := r.scriptList(s, depth+1); steps != nil {
			return steps
		}
		if steps := r.makeTarget(s, depth+1); steps != nil {
			return steps
		}
	}
	s.recognise()
	return []step{s}
}

// chain flattens a && b && c.
func chain(stmt *syntax.Stmt) []*syntax.Stmt {
	if and, ok := stmt.Cmd.(*syntax.BinaryCmd); ok && and.Op == syntax.AndStmt && !stmt.Negated && !stmt.Background {
		return append(chain(and.X), chain(and.Y)...)
	}
	return []*syntax.Stmt{stmt}
}

// changesOutput is true of any redirection but 2>&1, which every check has.
func changesOutput(r *syntax.Redirect) bool {
	return r.Op != syntax.DplOut || r.Word.Lit() != "1"
}

var assignment = lazy.Regexp(`^[A-Za-z_]\w*=`)

// unwrap takes off the programs that only set variables.
func (s *step) unwrap() {
	for len(s.words) > 1 && (s.words[0] == "env" || s.words[0] == "cross-env") && !strings.HasPrefix(s.words[1], "-") {
		for s.words = s.words[1:]; len(s.words) > 0 && assignment().MatchString(s.words[0]); s.words = s.words[1:] {
			s.env = append(slices.Clip(s.env), s.words[0])
		}
	}
}

// launchers are programs that start the one named among their arguments.
var launchers = lazy.Regexp(`^(?:python[\d.]*|pypy3?|coverage|(?:uv|poetry|pipenv|pdm) run|uvx|npx|(?:npm|pnpm|yarn) exec|node|c8|nyc|timeout|nice|time|xvfb-run|bundle exec|php|composer exec|bunx)(?: |$)`)

// recognise sets the tool that a simple command runs, if it is a known one.
func (s *step) recognise() {
	program := func(word string) string { return strings.TrimSuffix(path.Base(unquote(word)), ".js") }
	launched := launchers().MatchString(program(s.words[0]) + " " + strings.Join(s.words[1:], " "))
	for i := range s.words {
		for _, chain := range toolchains() {
			for _, t := range chain.tools() {
				want := strings.Fields(t.command)
				end := i + len(want)
				if end > len(s.words) || program(s.words[i]) != want[0] || !slices.Equal(s.words[i+1:end], want[1:]) ||
					t.flag != "" && !slices.Contains(s.words[end:], t.flag) {
					continue
				}
				// A check neither edits nor waits for edits.
				s.tool, s.split, s.words = t, end, slices.Concat(s.words[:end], without(s.words[end:], "--fix", "--watch", "--watchAll"))
				if i == 1 && s.words[0] == "npx" {
					// npx would download a tool that is missing.
					s.words, s.split = s.words[1:], end-1
				}
				return
			}
		}
		// With -I or -E, Python would not load our hook.
		if !launched || slices.Contains([]string{"-I", "-E", "pip"}, s.words[i]) {
			return
		}
		// What follows a script is its own business, unless it is a whole command.
		if i > 0 && hasExt(s.words[i], []string{".py", ".js", ".cjs", ".mjs", ".sh"}) && !strings.HasPrefix(s.words[i-1], "-") {
			if launched = false; len(s.words) < i+3 {
				return
			}
		}
	}
}
