package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"poing/fixer/patch"
	"poing/fixer/reply"
	"poing/providers/modeltest"
)

// hunk is a part of the right fix: whole lines, and what they become.
type hunk struct {
	path          string
	line          int
	find, replace string
}

// oracle is a model that knows the fix, but cannot edit code that it has not
// been shown: it first asks for what is missing, in the way that the tool offers.
func oracle(tool string, fix []hunk) modeltest.Answer {
	answer := map[string]func(fix, unseen []hunk) string{"poing": answerPoing, "aider": answerAider}[tool]
	return func(_ int, prompt string) string { return answer(fix, unseen(fix, prompt)) }
}

func unseen(fix []hunk, prompt string) []hunk {
	return slices.DeleteFunc(slices.Clone(fix), func(h hunk) bool { return strings.Contains(prompt, strings.Trim(h.find, "\n")) })
}

func answerPoing(fix, unseen []hunk) string {
	answer := reply.Reply{Summary: "Fix the fault"}
	for _, h := range unseen {
		answer.Lookups = append(answer.Lookups, reply.Lookup{Kind: "read", Path: h.path, Line: h.line})
	}
	for _, h := range slices.Backward(fix) { // so that no edit moves the next one's line
		if len(unseen) == 0 {
			answer.Edits = append(answer.Edits, patch.Edit{Op: patch.Replace, Path: h.path, Line: h.line, Find: h.find, Replace: h.replace})
		}
	}
	return encode(answer)
}

func encode(answer reply.Reply) string {
	text, _ := json.Marshal(answer) // it holds only strings and numbers
	return string(text)
}

func answerAider(fix, unseen []hunk) string {
	var answer strings.Builder
	for _, h := range unseen {
		fmt.Fprintf(&answer, "Please add %s to the chat.\n", h.path)
	}
	for _, h := range fix {
		if len(unseen) == 0 {
			fmt.Fprintf(&answer, "%s\n```\n<<<<<<< SEARCH\n%s=======\n%s>>>>>>> REPLACE\n```\n", h.path, h.find, h.replace)
		}
	}
	return answer.String()
}
