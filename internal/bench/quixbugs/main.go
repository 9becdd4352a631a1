// Command quixbugs gives each Python program of QuixBugs, with its tests, to
// poing fix, and then runs the original tests itself on whatever was left.
//
//	go run ./internal/bench/quixbugs [-only gcd,sqrt] QUIXBUGS POING [FLAG...]
//
// QUIXBUGS is a checkout of jkoppel/QuixBugs; the flags go to poing fix.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"poing/fixer"
	"poing/providers"
)

func main() {
	only := flag.String("only", "", "the programs to try, with commas between")
	if flag.Parse(); flag.NArg() < 2 {
		log.Fatal("usage: quixbugs [-only NAMES] QUIXBUGS POING [FLAG...]")
	}
	tests, _ := filepath.Glob(filepath.Join(flag.Arg(0), "python_testcases", "test_*.py"))
	var tried, first, later, wrong int
	var usage providers.Usage
	for _, test := range tests {
		name := strings.TrimSuffix(strings.TrimPrefix(filepath.Base(test), "test_"), ".py")
		if *only != "" && !slices.Contains(strings.Split(*only, ","), name) {
			continue
		}
		start := time.Now()
		result, passes, err := repair(flag.Arg(0), name, flag.Args()[1:])
		if err != nil {
			log.Fatalf("%s: %v", name, err)
		}
		tried++
		usage.Add(result.Usage)
		switch {
		case (result.Status == fixer.Fixed) != passes:
			wrong++
		case passes && result.Attempts <= 1:
			first++
		case passes:
			later++
		}
		fmt.Printf("%-28s %-8s tests pass: %-5v attempts: %d calls: %d tokens: %5d %4.0fs\n",
			name, result.Status, passes, result.Attempts, result.Usage.ModelCalls, result.Usage.Tokens(), time.Since(start).Seconds())
	}
	fmt.Printf("%d programs: %d repaired at the first attempt, %d after retries, %d misreported; %d tokens in, %d out\n",
		tried, first, later, wrong, usage.InputTokens, usage.OutputTokens)
}

func repair(source, name string, poing []string) (result fixer.Result, passes bool, err error) {
	dir, err := os.MkdirTemp("", "quixbugs")
	if err != nil {
		return result, false, err
	}
	defer os.RemoveAll(dir)
	run := func(args ...string) *exec.Cmd {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Dir = dir
		return cmd
	}
	program := "python_programs/" + name + ".py"
	given := []string{"conftest.py", "python_testcases/test_" + name + ".py", "python_testcases/load_testdata.py", "python_testcases/node.py", "json_testcases/" + name + ".json"}
	if err := copyFiles(source, dir, append(given, program)); err != nil {
		return result, false, err
	}
	if err := run("sh", "-c", "git init -q && git add -A && git -c user.name=bench -c user.email=bench@example.com commit -qm start").Run(); err != nil {
		return result, false, err
	}
	// Some of the bugs never end, and some of those fill the memory as they go.
	fix := run(slices.Concat([]string{"sh", "-c", `ulimit -d 2000000; exec "$@"`, "sh", poing[0], "fix", "-o", "json", "--test-timeout", "10s"}, poing[1:])...)
	var progress strings.Builder
	fix.Stderr = &progress
	out, _ := fix.Output()
	if err := json.Unmarshal(out, &result); err != nil {
		return result, false, fmt.Errorf("%w\n%s", err, &progress)
	}
	if result.Diff == "" {
		return result, false, nil
	}
	if err := copyFiles(source, dir, given); err != nil {
		return result, false, err
	}
	return result, run("timeout", "60", "python3", "-m", "pytest", "-q", "python_testcases").Run() == nil, nil
}

// copyFiles copies those of names that exist; not every program has a data file.
func copyFiles(from, to string, names []string) error {
	for _, name := range names {
		data, err := os.ReadFile(filepath.Join(from, name))
		if os.IsNotExist(err) {
			continue
		} else if err != nil {
			return err
		}
		if err := os.MkdirAll(filepath.Dir(filepath.Join(to, name)), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(to, name), data, 0o644); err != nil {
			return err
		}
	}
	return nil
}
