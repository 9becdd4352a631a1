package runners

import (
	"path"
	"slices"
	"strings"

	"poing/runners/report"
)

const installNodeTool = "install the project's packages with npm, pnpm or yarn"

var nodeTools = []*tool{
	{command: "node", flag: "--test", kind: Tests, install: "install Node.js", run: runNodeTests},
	{command: "tsx", flag: "--test", kind: Tests, install: installNodeTool, run: runNodeTests},
	{command: "jest", kind: Tests, install: installNodeTool, run: runJest},
	{command: "react-scripts test", kind: Tests, install: installNodeTool, run: runJest},
	{command: "vitest", kind: Tests, install: installNodeTool, run: runVitest},
	{command: "mocha", kind: Tests, install: installNodeTool, run: runMocha},
	{command: "_mocha", kind: Tests, install: installNodeTool, run: runMocha},
	{command: "tsc", kind: Build, install: installNodeTool, run: runTSC, reaches: typeChecks},
	{command: "eslint", kind: Lint, install: installNodeTool, run: runESLint},
}

const nodeHookFile = "reporter.cjs"

// runNodeRunner runs a test runner with our reporter for it. Flags that name
// the reporter go before or after the files, as the runner needs.
func (x *execution) runNodeRunner(reporter string, before, args, after []string) error {
	if onlyFlags(args) {
		if files, narrowed := x.testFiles(node{}.extensions(), isNodeTest); narrowed {
			if len(files) == 0 {
				return nil
			}
			for _, file := range files {
				args = append(args, quote("./"+below(file, x.check.Dir)))
			}
			// Part of a suite cannot reach the whole one's coverage.
			args = append(args, map[string][]string{"jest": {"--runTestsByPath", "--coverage=false"}, "vitest": {"--coverage.enabled=false"}}[reporter]...)
		}
	}
	return x.exec(launch{
		args:   slices.Concat(before, args, after),
		files:  map[string]string{nodeHookFile: hook("common.js") + hook(reporter+".js")},
		parser: report.Log(x.log),
		litter: []string{path.Join(x.check.Dir, "coverage"), path.Join(x.check.Dir, ".nyc_output")},
	})
}

func runNodeTests(x *execution, args []string) error {
	args = without(args, "--test-reporter=", "--test-reporter-destination=")
	return x.runNodeRunner("node", []string{quote("--test-reporter=" + x.scratch(nodeHookFile))}, args, nil)
}

func runJest(x *execution, args []string) error {
	args = without(withoutCount(args, "--bail", "-b"), "-u", "--updateSnapshot", "--onlyChanged", "-o", "--onlyFailures", "-f", "--lastCommit", "--changedSince=", "--ci", "--reporters=", "--json", "--outputFile=")
	after := []string{"--ci", "--bail=0", "--reporters=default", quote("--reporters=" + x.scratch(nodeHookFile))}
	return x.runNodeRunner("jest", nil, args, after)
}

func runVitest(x *execution, args []string) error {
	args = without(withoutCount(args, "--bail"), "run", "watch", "dev", "--run", "-w", "--ui", "-u", "--update", "--changed", "--reporter=")
	after := []string{"--bail=0", "--no-cache", "--reporter=default", quote("--reporter=" + x.scratch(nodeHookFile))}
	return x.runNodeRunner("vitest", []string{"run"}, args, after)
}

func runMocha(x *execution, args []string) error {
	args = without(args, "--bail", "-b", "-w", "--reporter=", "-R=")
	return x.runNodeRunner("mocha", []string{"--no-bail", quote("--reporter=" + x.scratch(nodeHookFile))}, args, nil)
}

// typeChecks reports whether tsc reads a file: JavaScript only if it is asked to.
func typeChecks(r *repo, s step, file string) bool {
	return strings.Contains(path.Ext(file), "ts") || r.find(s.dir, `tsconfig.json "checkJs": true`, `tsconfig.json "allowJs": true`) != ""
}

func runTSC(x *execution, args []string) error {
	return x.exec(launch{args: append(without(args, "-w"), "--pretty", "false"), litter: []string{path.Join(x.check.Dir, "tsconfig.tsbuildinfo")}})
}

func runESLint(x *execution, args []string) error {
	args = without(args, "--fix-dry-run", "--fix-type=", "--cache", "--cache-location=", "--format=", "-f=", "--output-file=", "-o=")
	// Without --cache, ESLint deletes the cache file that it is pointed to.
	args = append(args, "--format=json", quote("--output-file="+x.scratch("eslint.json")), quote("--cache-location="+x.scratch("cache")))
	return x.exec(launch{args: args, collect: x.readOwnReports})
}
