package reply

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
)

// maxSize is far more than any model writes in one turn.
const maxSize = 4 << 20

const shape = `one JSON object with "summary" and any of "lookups", "edits", "answers" and "declined"`

var keys = []string{"summary", "lookups", "edits", "declined", "answers", "dispute"}

// ErrCutOff is returned for a reply that ends inside its JSON object.
var ErrCutOff = errors.New("the reply ends in the middle of its JSON object, so none of it was used; send fewer or smaller edits, and close every string and bracket")

// Parse finds the reply among reasoning, fences and prose. Its errors are
// worded for the model, to be sent back as they are.
func Parse(text string) (Reply, error) {
	if len(text) > maxSize {
		return Reply{}, errors.New("the reply is too long; send fewer or smaller edits")
	}
	visible, objects := split(text)
	var chosen *Reply
	for _, o := range objects {
		switch {
		case errors.Is(o.err, io.ErrUnexpectedEOF):
			return Reply{}, ErrCutOff
		case !o.isReply():
			continue
		case o.err != nil:
			return Reply{}, fmt.Errorf(`the reply is not valid JSON: %w; inside a string, write \" for a quote and \\ for a backslash`, o.err)
		}
		reply, err := decode(o.json)
		switch {
		case err != nil:
			return Reply{}, err
		case chosen == nil || !chosen.acts():
			chosen = &reply
		case reply.acts() && !reflect.DeepEqual(reply, *chosen):
			return Reply{}, errors.New("the reply holds several different answers; send exactly " + shape)
		}
	}
	switch {
	case chosen != nil:
		return *chosen, nil
	case visible == "{}":
		return Reply{}, nil
	case visible == "":
		return Reply{}, errors.New("the reply holds no answer; send " + shape)
	default:
		return Reply{}, errors.New("the reply is not in the form asked for; send " + shape)
	}
}

func (r Reply) acts() bool {
	return len(r.Lookups)+len(r.Edits)+len(r.Declined)+len(r.Answers)+len(r.Dispute) > 0
}

// isReply tells an attempt at the reply from other JSON that the model quotes.
func (o object) isReply() bool {
	if o.err != nil {
		return slices.ContainsFunc(keys, func(key string) bool { return strings.Contains(o.source, `"`+key+`"`) })
	}
	return slices.ContainsFunc(members(o.json), func(m member) bool { return slices.Contains(keys, m.key) })
}

type member struct {
	key   string
	value json.RawMessage
}

// members lists the keys of a valid object in lower case, repeated ones too.
func members(data []byte) []member {
	var list []member
	decoder := json.NewDecoder(bytes.NewReader(data))
	_, _ = decoder.Token()
	for decoder.More() {
		key, _ := decoder.Token()
		m := member{key: strings.ToLower(fmt.Sprint(key))}
		if decoder.Decode(&m.value) != nil {
			break
		}
		list = append(list, m)
	}
	return list
}

func decode(data []byte) (Reply, error) {
	var reply Reply
	unknown := ""
	for _, m := range members(data) {
		var err error
		switch m.key {
		case "summary":
			err = unmarshal(m.value, &reply.Summary, m.key)
		case "lookups":
			err = decodeList(m, &reply.Lookups, decodeLookup)
		case "edits":
			err = decodeList(m, &reply.Edits, decodeEdit)
		case "declined":
			err = decodeList(m, &reply.Declined, decodeDecline)
		case "answers":
			err = decodeList(m, &reply.Answers, decodeAnswer)
		case "dispute":
			err = unmarshal(m.value, &reply.Dispute, m.key)
		default:
			if bytes.HasPrefix(m.value, []byte("[{")) || m.key == "path" {
				unknown = m.key
			}
		}
		if err != nil {
			return Reply{}, err
		}
	}
	// Edits under another name must not read as "nothing to change".
	if unknown != "" && !reply.acts() {
		return Reply{}, fmt.Errorf("%.40q is not a key of the reply; send %s", unknown, shape)
	}
	return reply, nil
}

// decodeList appends, so that nothing is lost when a key is repeated.
func decodeList[T any](m member, list *[]T, decodeItem func(data []byte, name string) (T, error)) error {
	var items []json.RawMessage
	if err := unmarshal(m.value, &items, m.key); err != nil {
		return err
	}
	for _, data := range items {
		item, err := decodeItem(data, fmt.Sprintf("%s[%d]", m.key, len(*list)))
		if err != nil {
			return err
		}
		*list = append(*list, item)
	}
	return nil
}

// unmarshal words a wrong type without Go's names for things.
func unmarshal(data []byte, target any, name string) error {
	err := json.Unmarshal(data, target)
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return err
	}
	want := map[reflect.Kind]string{
		reflect.String: "a string", reflect.Int: "a whole number", reflect.Bool: "true or false",
		reflect.Slice: "a list", reflect.Struct: "an object",
	}[wrong.Type.Kind()]
	if wrong.Field != "" {
		name += "." + wrong.Field[strings.LastIndexByte(wrong.Field, '.')+1:]
	}
	return fmt.Errorf("%s must be %s, not a JSON %.40s", name, want, wrong.Value)
}
