package runners

import (
	"embed"
	"path"
	"slices"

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
	{command: "tsc", kind: Build, install: installNodeTool, run: runTSC},
	{command: "eslint", kind: Lint, install: installNodeTool, run: runESLint},
}

//go:embed hooks/*.js
var nodeHooks embed.FS

const nodeHookFile = "reporter.cjs"

// runNodeRunner runs a test runner with our reporter for it. Flags that name
// the reporter go before or after the files, as the runner needs.
func (j *job) runNodeRunner(reporter string, before, args, after []string) error {
	if onlyFlags(args) {
		if files, narrowed := j.testFiles(node{}.extensions(), isNodeTest); narrowed {
			if len(files) == 0 {
				return nil
			}
			for _, file := range files {
				args = append(args, quote("./"+below(file, j.check.Dir)))
			}
			// Part of a suite cannot reach the whole one's coverage.
			args = append(args, map[string][]string{"jest": {"--runTestsByPath", "--coverage=false"}, "vitest": {"--coverage.enabled=false"}}[reporter]...)
		}
	}
	common, _ := nodeHooks.ReadFile("hooks/common.js") // both are embedded
	own, _ := nodeHooks.ReadFile("hooks/" + reporter + ".js")
	return j.exec(launch{
		args:   slices.Concat(before, args, after),
		hook:   hook{nodeHookFile, string(common) + string(own)},
		parser: report.Log(j.log),
		litter: []string{path.Join(j.check.Dir, "coverage"), path.Join(j.check.Dir, ".nyc_output")},
	})
}

func runNodeTests(j *job, args []string) error {
	args = without(args, "--test-reporter=", "--test-reporter-destination=")
	return j.runNodeRunner("node", []string{quote("--test-reporter=" + j.scratch(nodeHookFile))}, args, nil)
}

func runJest(j *job, args []string) error {
	args = without(withoutCount(args, "--bail", "-b"), "-u", "--updateSnapshot", "--onlyChanged", "-o", "--ci", "--reporters=", "--json", "--outputFile=")
	after := []string{"--ci", "--bail=0", "--reporters=default", quote("--reporters=" + j.scratch(nodeHookFile))}
	return j.runNodeRunner("jest", nil, args, after)
}

func runVitest(j *job, args []string) error {
	args = without(withoutCount(args, "--bail"), "run", "watch", "dev", "--run", "-w", "--ui", "-u", "--update", "--reporter=")
	after := []string{"--bail=0", "--no-cache", "--reporter=default", quote("--reporter=" + j.scratch(nodeHookFile))}
	return j.runNodeRunner("vitest", []string{"run"}, args, after)
}

func runMocha(j *job, args []string) error {
	args = without(args, "--bail", "-b", "-w", "--reporter=", "-R=")
	return j.runNodeRunner("mocha", []string{"--no-bail", quote("--reporter=" + j.scratch(nodeHookFile))}, args, nil)
}

func runTSC(j *job, args []string) error {
	return j.exec(launch{args: append(without(args, "-w"), "--pretty", "false"), litter: []string{path.Join(j.check.Dir, "tsconfig.tsbuildinfo")}})
}

func runESLint(j *job, args []string) error {
	args = without(args, "--fix-dry-run", "--fix-type=", "--cache", "--cache-location=", "--format=", "-f=", "--output-file=", "-o=")
	// Without --cache, ESLint deletes the cache file that it is pointed to.
	args = append(args, "--format=json", quote("--output-file="+j.scratch("eslint.json")), quote("--cache-location="+j.scratch("cache")))
	return j.exec(launch{args: args, collect: j.readOwnReports})
}
