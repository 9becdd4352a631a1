package mark

import (
	"strings"

	"poing/app/github"
)

// Awaits is what a commit waits for. It follows the run's id in the external id of its check run.
type Awaits string

// What a commit may wait for.
const (
	AwaitsNothing Awaits = ""
	AwaitsOnlyCI  Awaits = "awaits-ci"          // green CI makes it ready
	AwaitsMore    Awaits = "awaits-ci-and-more" // green CI settles some of its findings
)

// ExternalID is that of a run's check run.
func (a Awaits) ExternalID(run string) string { return strings.TrimSuffix(run+"/"+string(a), "/") }

// AwaitsOf reads a check run of Poing's.
func AwaitsOf(check github.CheckRun) Awaits {
	_, awaits, _ := strings.Cut(check.ExternalID, "/")
	return Awaits(awaits)
}
