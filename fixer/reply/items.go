package reply

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"poing/fixer/patch"
)

// lineNumber also takes a number in quotes.
type lineNumber int

func (n *lineNumber) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(bytes.Trim(data, `"`), (*int)(n)) == nil {
		return nil
	}
	return json.Unmarshal(data, (*int)(n))
}

// findingIDs also takes a lone id for a list of one.
type findingIDs []string

func (ids *findingIDs) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		data = fmt.Appendf(nil, "[%s]", data)
	}
	return json.Unmarshal(data, (*[]string)(ids))
}

func decodeEdit(data []byte, name string) (patch.Edit, error) {
	var in struct {
		patch.Edit
		// An empty replacement deletes code; a forgotten one must not.
		Replace  *string         `json:"replace"`
		Line     lineNumber      `json:"line"`
		Findings findingIDs      `json:"findings"`
		Wrote    json.RawMessage `json:"wrote"` // not the model's to say
	}
	if err := unmarshal(data, &in, name); err != nil {
		return patch.Edit{}, err
	}
	edit := in.Edit
	edit.Op = patch.Op(strings.ToLower(string(edit.Op)))
	if edit.Op == "" && edit.Find != "" {
		edit.Op = patch.Replace
	}
	edit.Line = int(in.Line)
	for _, id := range in.Findings {
		edit.Findings = append(edit.Findings, findingID(id))
	}
	if in.Replace != nil {
		edit.Replace = *in.Replace
	}

	need := ""
	switch edit.Op {
	case patch.Replace:
		if edit.Find == "" && edit.Replace == "" && edit.Executable != nil {
			break // it changes only the mode
		}
		if edit.Find == "" {
			need = `"find", the exact text to replace (a new file takes "op": "create")`
		} else if in.Replace == nil {
			need = `"replace", the new text ("" removes the old)`
		}
	case patch.Create:
		if in.Replace == nil {
			need = `"replace", the whole content of the new file`
		}
	case patch.Rename:
		if edit.To == "" {
			need = `"to", the new path`
		}
	case patch.Delete:
		if edit.Find != "" {
			need = `"op": "replace" with "replace": "" to remove some text; "delete" removes the whole file and takes no "find"`
		}
	case patch.Run:
		if edit.Path = ""; strings.TrimSpace(edit.Command) == "" {
			need = `"command", the shell command whose writes join the patch`
		}
	default:
		need = `"op" to be "replace", "create", "delete", "rename" or "run"`
	}
	if edit.Path == "" && edit.Op != patch.Run {
		need = `"path", the file's path from the repository's root`
	}
	if need != "" {
		return patch.Edit{}, fmt.Errorf("%s needs %s", name, need)
	}
	return edit, nil
}

func decodeLookup(data []byte, name string) (Lookup, error) {
	var in struct {
		Lookup
		Line    lineNumber `json:"line"`
		End     lineNumber `json:"end"`
		Command string     `json:"command"` // as an edit has it
	}
	if err := unmarshal(data, &in, name); err != nil {
		return Lookup{}, err
	}
	lookup := in.Lookup
	lookup.Kind, lookup.Line, lookup.End = strings.ToLower(lookup.Kind), int(in.Line), int(in.End)
	lookup.Query = cmp.Or(lookup.Query, in.Command)
	switch lookup.Kind {
	case "read":
		if lookup.Path == "" && lookup.Query == "" {
			return Lookup{}, fmt.Errorf(`%s needs "path", the file to read, or a name in "query"`, name)
		}
	case "search", "explain", "run":
		if lookup.Query == "" {
			return Lookup{}, fmt.Errorf(`%s needs "query", what to %s`, name, lookup.Kind)
		}
	default:
		return Lookup{}, fmt.Errorf(`%s needs "kind" to be "read", "search", "explain" or "run"`, name)
	}
	return lookup, nil
}

func decodeDecline(data []byte, name string) (Decline, error) {
	var decline Decline
	if err := unmarshal(data, &decline, name); err != nil {
		return Decline{}, err
	}
	if decline.Finding = findingID(decline.Finding); decline.Finding == "" {
		return Decline{}, fmt.Errorf(`%s needs "finding", an id such as "F1"`, name)
	}
	return decline, nil
}

func decodeAnswer(data []byte, name string) (Answer, error) {
	var answer Answer
	if err := unmarshal(data, &answer, name); err != nil {
		return Answer{}, err
	}
	if answer.Finding = findingID(answer.Finding); answer.Finding == "" || strings.TrimSpace(answer.Text) == "" {
		return Answer{}, fmt.Errorf(`%s needs "finding", an id such as "F1", and "text"`, name)
	}
	return answer, nil
}

func findingID(id string) string { return strings.ToUpper(strings.TrimSpace(id)) }
