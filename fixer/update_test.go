package fixer

import (
	"strings"
	"testing"

	"poing/internal/testenv"
)

// vetted has an old lint finding, which shows only while the code builds.
const vetted = `-- poing.json --
{"fix": {"checks": [{"name": "test", "command": "go test -vet=off ./..."}, {"name": "vet", "command": "go vet ./..."}]}}
-- go.mod --
module shop

go 1.22
-- lib/lib.go --
package lib

func Allowlist() int { return 1 }
-- shop.go --
package shop

import "shop/lib"

func Size() int {
	n := lib.Whitelist()
	n = n
	return n
}
-- shop_test.go --
package shop

import "testing"

func TestSize(t *testing.T) {
	if Size() != 1 {
		t.Fail()
	}
}
`

func TestALintFindingThatABuildErrorHidIsNotTheFixesFault(t *testing.T) {
	testenv.Need(t, "go")
	t.Parallel()
	f := newFixture(t, vetted, replying(edits(replace("shop.go", "Whitelist", "Allowlist", "F1"))))
	work := f.work("lib/lib.go", "package lib\n\nfunc Whitelist() int { return 1 }\n")
	result := f.fix(t, Request{Failures: NewFailures, Work: work, Destination: ToPersonsPR}, Fixed)
	if len(result.OldFailures) != 1 || !strings.Contains(result.OldFailures[0], "self-assignment") {
		t.Errorf("the old failures are %q", result.OldFailures)
	}
}
