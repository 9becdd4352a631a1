package main

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

// note prints a figure that has no target, with the machine's load.
func (b *bench) note(subject, format string, args ...any) {
	load, _, _ := strings.Cut(b.read("/proc/loadavg"), " ")
	fmt.Fprintf(b.out, "  %-44s %s  [load %s]\n", subject, fmt.Sprintf(format, args...), load)
}

// judge prints a figure beside its target.
func (b *bench) judge(subject, target string, met bool, format string, args ...any) {
	verdict := "MISSED"
	if met {
		verdict = "met"
	}
	b.note(subject, "%s; target %s: %s", fmt.Sprintf(format, args...), target, verdict)
}

func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }

// brief rounds to about three digits.
func brief(d time.Duration) time.Duration {
	unit := time.Duration(1)
	for d/unit >= 1000 {
		unit *= 10
	}
	return d.Round(unit)
}

// megabytes is an amount of memory, in millions of bytes.
type megabytes float64

func (m megabytes) String() string { return fmt.Sprintf("%.0f MB", float64(m)) }

// kibibytes reads a number as the kernel and GNU time give it.
func kibibytes(text string) megabytes {
	n, _ := strconv.ParseFloat(strings.TrimSuffix(text, " kB"), 64)
	return megabytes(n * 1024 / 1e6)
}

// procField reads a line "name: value" from a file of /proc.
func procField(file, name string) string {
	text, _ := os.ReadFile("/proc/" + file)
	if m := regexp.MustCompile(`(?m)^` + name + `\s*:\s*(.*)$`).FindSubmatch(text); m != nil {
		return string(m[1])
	}
	return ""
}

func hardware() string {
	return fmt.Sprintf("%d cores of %s, %s, %s",
		runtime.NumCPU(), cmp.Or(procField("cpuinfo", "model name"), runtime.GOARCH), kibibytes(procField("meminfo", "MemTotal")), runtime.Version())
}
