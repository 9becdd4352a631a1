package e2e

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"poing/internal/githubtest"
)

// BenchmarkCommandToPush times a /fix on a cached repository of 15,000 files,
// from the delivery to the push, with no model and a test that costs nothing.
// The stand-in's own work, on the same machine, is part of the time.
func BenchmarkCommandToPush(b *testing.B) {
	w := Start(b, Options{})
	files := []githubtest.File{{Path: "poing.json", Content: `{"test_command": "true"}`}}
	for i := range 15_000 {
		files = append(files, githubtest.File{Path: fmt.Sprintf("pkg%d/file%d.txt", i/50, i), Content: fmt.Sprintln("file", i)})
	}
	repo := w.GitHub.CreateRepo("acme/large", files...)
	var times []time.Duration
	calls := 0
	fix := func() {
		branch := fmt.Sprint("work-", len(times))
		repo.Commit(branch, maintainer, githubtest.File{Path: "new.txt", Content: branch + "\n"})
		pull := repo.OpenPull(githubtest.PullOptions{Branch: branch})
		pull.StartThread(maintainer, githubtest.Place{Path: "new.txt", Line: 1}, "```suggestion\nbetter\n```")
		before, start := len(w.GitHub.Calls()), time.Now()
		pull.Comment(maintainer, "/fix")
		w.Await("the run to end", func() bool { return len(Results(pull.Issue)) == 1 })
		pushes := w.GitHub.Calls(githubtest.GitPush)
		times, calls = append(times, pushes[len(times)].At.Sub(start)), len(w.GitHub.Calls())-before
	}
	fix()
	cpu := cpuTime(b, w.Server)
	for b.Loop() {
		fix()
	}
	warm := slices.Sorted(slices.Values(times[1:]))
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(times[0].Milliseconds()), "cold-ms")
	b.ReportMetric(float64(warm[len(warm)/2].Milliseconds()), "median-ms")
	b.ReportMetric(float64((cpuTime(b, w.Server)-cpu).Milliseconds())/float64(len(warm)), "server-cpu-ms/run")
	b.ReportMetric(float64(calls), "calls/run")
}

// cpuTime is what a server and its finished children have used.
func cpuTime(b *testing.B, server *Server) (total time.Duration) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", server.cmd.Process.Pid))
	if err != nil {
		b.Fatal(err)
	}
	for _, field := range strings.Fields(string(stat))[13:17] {
		ticks, _ := strconv.Atoi(field)
		total += time.Duration(ticks) * 10 * time.Millisecond
	}
	return total
}
