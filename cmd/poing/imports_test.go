package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// layers orders the shipped packages; each may import only those after it. A
// package that is not named goes with its parent. Whatever is left out, such
// as the stand-ins for tests, must not be in the binary at all.
var layers = []string{
	"cmd/poing", "app/server", "app/web", "app/jobs", "app/worker", "app/bot", "app/github", "webhook",
	"fixer", "fixer/setup", "fixer/agent", "fixer/small", "fixer/auto", "fixer/prompt", "fixer/ask", "fixer/task",
	"fixer/verify", "fixer/nearest", "fixer/evidence", "fixer/gate", "fixer/progress", "fixer/plan", "fixer/retrieve", "fixer/reply", "fixer/patch",
	"runners", "providers", "config", "internal/workspace", "internal",
}

// owners keeps each large library behind one layer.
var owners = map[string][]string{
	"github.com/google/go-github":     {"app/github", "webhook"},
	"github.com/shurcooL/githubv4":    {"app/github"},
	"github.com/go-git/go-git":        {"internal/workspace", "config"}, // which asks it what a branch may be called
	"github.com/riverqueue/river":     {"app/jobs"},
	"github.com/sashabaranov":         {"providers"},
	"google.golang.org/genai":         {"providers"},
	"github.com/anthropics":           {"providers"},
	"github.com/aws":                  {"providers"},
	"charm.land/catwalk":              {"providers"},
	"github.com/modelcontextprotocol": {"cmd/poing"},
	"github.com/spf13/cobra":          {"cmd/poing"},
}

func layerOf(pkg string) int {
	for name := strings.TrimPrefix(pkg, "poing/"); name != ""; name = name[:max(strings.LastIndex(name, "/"), 0)] {
		if at := slices.Index(layers, name); at >= 0 {
			return at
		}
	}
	return -1
}

func TestImportsPointOneWay(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, ".").Output()
	if err != nil || !strings.Contains(string(out), "poing/fixer") {
		t.Fatalf("go list: %v\n%s", err, out)
	}
	for line := range strings.Lines(string(out)) {
		fields := strings.Fields(line)
		pkg, layer := fields[0], layerOf(fields[0])
		if !strings.HasPrefix(pkg, "poing/") {
			continue
		} else if layer < 0 {
			t.Errorf("%s is in the shipped binary, and in no layer", pkg)
			continue
		}
		for _, imported := range fields[1:] {
			if strings.HasPrefix(imported, "poing/") && layerOf(imported) < layer {
				t.Errorf("%s imports %s, which stands above it", pkg, imported)
			}
			for library, allowed := range owners {
				if strings.HasPrefix(imported, library) && !slices.Contains(allowed, layers[layer]) {
					t.Errorf("%s imports %s, which belongs to %v", pkg, imported, allowed)
				}
			}
		}
	}
}
