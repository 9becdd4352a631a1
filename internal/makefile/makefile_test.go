package makefile

import (
	"slices"
	"testing"
)

func TestCommands(t *testing.T) {
	const text = ".PHONY: test\r\n.PHONY: lint\nexport FLAGS = -v \\\n  -x\nifdef CI\nMODE = a\nendif\n" +
		"test: lint\n\t@go test $(FLAGS) $$HOME $(ARGS)\nlint vet: ; -vet $(shell ls)\nmode:\n\trun $(MODE)\nbuilt: a.o\n\trun\n"
	m := Parse(text)
	for target, want := range map[string][]string{
		"test": {"vet $(ls)", "go test -v    -x $HOME ${ARGS}"}, "vet": {"vet $(ls)"}, "mode": {"run " + Unknown}, "built": {Unknown, "run"}, "absent": {Unknown},
	} {
		if got := m.Commands(target); !slices.Equal(got, want) {
			t.Errorf("%s: got %q", target, got)
		}
	}
	if got := Parse("include other.mk\n" + text).Commands("test"); !slices.Equal(got, []string{Unknown}) {
		t.Errorf("with an include: got %q", got)
	}
}
