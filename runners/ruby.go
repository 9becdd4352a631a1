package runners

import (
	"path"
	"slices"
	"strings"

	"poing/internal/lang"
	"poing/internal/lazy"
	"poing/runners/report"
)

type ruby struct{}

const installRuby = "install Ruby, and run bundle install"

var rubyTools = []*tool{
	{command: "rspec", kind: Tests, install: installRuby, run: runRubyTests},
	{command: "rails test", kind: Tests, install: installRuby, run: runRubyTests},
	{command: "ruby", flag: "-Itest", kind: Tests, install: installRuby, run: runRubyTests},
	{command: "rake", flag: "test", kind: Tests, install: installRuby, run: runRubyTests, delegates: true},
	{command: "rake", flag: "spec", kind: Tests, install: installRuby, run: runRubyTests, delegates: true},
}

func (ruby) tools() []*tool                     { return rubyTools }
func (ruby) extensions() []string               { return extensionsOf("ruby") }
func (ruby) formatter(*repo, string) *formatter { return nil }

// rakeTest matches a Rakefile that has a task called test.
var rakeTest = lazy.Regexp(`(?m)TestTask\.(?:new|create)(?:[ (]+[:"']test["')\s]|\(\)|\s*(?:do\b|\{|$))|^task[ (]+(?::test\b[^:]|test:|["']test["'])|Hoe\.spec`)

func (ruby) projects(r *repo) []*project {
	dirs := slices.DeleteFunc(r.folders("Gemfile", "Rakefile", ".gemspec"), func(dir string) bool {
		return inFolder(dir, testFolders) || inFolder(dir, sampleFolders)
	})
	if !slices.Contains(dirs, "") {
		dirs = slices.Insert(dirs, 0, "")
	}
	var projects []*project
	for _, dir := range dirs {
		first := func(folder string, isTest func(string) bool) string {
			files := r.under(join(dir, folder))
			if i := slices.IndexFunc(files, func(file string) bool { return path.Ext(file) == ".rb" && isTest(file) && !foreign(file) }); i >= 0 {
				return files[i]
			}
			return ""
		}
		bundled := ""
		if r.findAbove(dir, "Gemfile") != "" {
			bundled = "bundle exec "
		}
		p := &project{dir: dir}
		spec, test := first("spec", func(file string) bool { return strings.HasSuffix(file, "_spec.rb") }), first("test", isRubyTest)
		rspec := r.find(dir, ".rspec", "spec/spec_helper.rb RSpec") != "" || r.find(dir, "spec/helper.rb minitest", "spec/spec_helper.rb minitest") == "" && !strings.Contains(r.read("", spec), "minitest")
		if spec != "" && rspec {
			p.steps = r.steps(dir, bundled+"rspec", spec, Tests)
		} else if test == "" {
			test = spec
		}
		switch rakefile := path.Join(dir, "Rakefile"); {
		case test == "":
		case r.find(dir, "config/application.rb") != "" && r.find(dir, "bin/rails") != "":
			p.steps = append(p.steps, r.steps(dir, "bin/rails test", test, Tests)...)
		case rakeTest().MatchString(r.read("", rakefile)):
			p.steps = append(p.steps, r.steps(dir, bundled+"rake test", rakefile, Tests)...)
		default:
			script := `Dir["{test,spec}/**/{test_*,spec_*,*_test}.rb"].sort.each { |file| require "./#{file}" }`
			if !rspec {
				script = strings.Replace(script, "*_test", "*_test,*_spec", 1)
			}
			p.steps = append(p.steps, r.steps(dir, bundled+"ruby -Ilib -Itest -e "+quote(script), test, Tests)...)
		}
		if p.steps != nil {
			projects = append(projects, p)
		}
	}
	return projects
}

func isRubyTest(file string) bool {
	name := path.Base(file)
	return !strings.Contains(name, "helper.") && (lang.NamedAsTest(file) || strings.HasPrefix(name, "spec_"))
}

// prepareScript makes any Ruby that a command starts report its tests.
func (ruby) prepareScript(x *execution, l *launch) {
	if slices.ContainsFunc(x.repo.files, func(file string) bool { return path.Ext(file) == ".rb" }) {
		l.files["poing_reporter.rb"] = hook("reporter.rb")
		l.setup = append(l.setup, `export RUBYOPT="$RUBYOPT -rpoing_reporter" RUBYLIB="${RUBYLIB:+$RUBYLIB:}"`+quote(x.scratch("")))
	}
}

func runRubyTests(x *execution, args []string) error {
	l := launch{args: without(args, "--fail-fast", "--only-failures", "--next-failure"), files: map[string]string{}, parser: report.Log(x.log)}
	ruby{}.prepareScript(x, &l)
	if !x.narrowHook(&l, ruby{}.extensions(), isRubyTest) {
		return nil
	}
	return x.exec(l)
}
