package webhook

import (
	"encoding/json"
	"fmt"
	"slices"
)

// Event is a kind of delivery that can start a run.
type Event struct {
	Name    string
	Actions []string // none for an event that has no actions
	// For names the settings that need the event. It is empty for one that
	// carries people's commands, which no App can do without.
	For string

	read func(*payload) (Request, bool)
}

// Events is the one list of triggers. Parsing, the App's manifest, the check of
// its registration, redelivery and the tests of the example workflows all read it.
var Events = []Event{
	{Name: "issue_comment", Actions: []string{"created"}, read: readComment},
	{Name: "issues", Actions: []string{"opened", "labeled"}, read: readIssue},
	{Name: "pull_request_review", Actions: []string{"submitted"}, read: readReview},
	{Name: "pull_request_review_comment", Actions: []string{"created"}, read: readThreadComment},

	{Name: "workflow_run", Actions: []string{"completed"}, For: "auto_fix and slow suites, when GitHub Actions ends", read: readWorkflowRun},
	{Name: "check_suite", Actions: []string{"completed"}, For: "auto_fix and slow suites, when an App's check ends", read: readCheckSuite},
	{Name: "status", For: "auto_fix and slow suites, when a commit status is set", read: readStatus},
	{Name: "push", For: "auto_fix, when a pull request comes to conflict", read: readPush},
	{Name: "pull_request", Actions: []string{"opened", "reopened", "synchronize", "closed"}, For: "verify_pull_requests, and the count of merged fixes", read: readPull},
}

// EventNames lists what an App subscribes to.
func EventNames() []string {
	var names []string
	for _, event := range Events {
		names = append(names, event.Name)
	}
	return names
}

// Find returns the event if, with this action, it can start a run.
func Find(name, action string) (Event, bool) {
	for _, event := range Events {
		if event.Name == name && (event.Actions == nil || slices.Contains(event.Actions, action)) {
			return event, true
		}
	}
	return Event{}, false
}

// Parse turns an event into a request, and reports false for one that asks for
// nothing. The slug is the App's. Whether the sender may ask is not decided here.
func Parse(name string, body []byte, slug string) (Request, bool, error) {
	if !slices.Contains(EventNames(), name) {
		return Request{}, false, nil
	}
	p := payload{slug: slug}
	if err := json.Unmarshal(body, &p); err != nil {
		return Request{}, false, fmt.Errorf("reading the %s event as JSON: %w", name, err)
	}
	event, found := Find(name, p.Action)
	if !found || event.For == "" && p.Sender.isBot() { // so that two bots cannot answer each other
		return Request{}, false, nil
	}
	req, asks := event.read(&p)
	if !asks {
		return Request{}, false, nil
	}
	if _, _, err := SplitRepository(req.Repository()); err != nil || req.Action != Notice && (req.Number <= 0 || req.Sender == "") {
		return Request{}, false, fmt.Errorf("the %s event lacks its repository, number or sender", name)
	}
	return req, true, nil
}
