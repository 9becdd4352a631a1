package config

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	"github.com/tailscale/hujson"
)

// decode stores v in target under the rules in tag. It walks the syntax tree
// because encoding/json knows no positions and passes over repeated keys.
func (d *document) decode(v hujson.Value, target reflect.Value, name string, tag reflect.StructTag) error {
	literal, _ := v.Value.(hujson.Literal)
	kind := v.Value.Kind()
	switch {
	case kind == 'n', kind == '"' && strings.TrimSpace(literal.String()) == "": // null and "" leave the default
		return nil
	case target.Type() == reflect.TypeFor[time.Duration]():
		duration, err := time.ParseDuration(literal.String())
		if err != nil || duration <= 0 {
			return d.mismatch(v, name, `a time with its unit, such as "90s" or "10m"`)
		}
		target.SetInt(int64(duration))
	case target.Kind() == reflect.Bool:
		if kind == '"' {
			return d.mismatch(v, name, "true or false without quotes")
		}
		if kind != 't' && kind != 'f' {
			return d.mismatch(v, name, "true or false")
		}
		target.SetBool(literal.Bool())
	case target.CanInt(), target.CanFloat():
		return d.decodeNumber(v, target, name, tag)
	case target.Type() == reflect.TypeFor[Signoff]():
		if kind == 't' || kind == 'f' {
			target.SetString(string(literal))
		} else if kind != '"' || d.decodeString(v, target, name, `enum:"auto"`) != nil {
			return d.mismatch(v, name, `"auto", or true or false without quotes`)
		}
	case target.Kind() == reflect.Map:
		return d.decodeEnv(v, target, name)
	case target.Kind() == reflect.String:
		return d.decodeString(v, target, name, tag)
	case target.Kind() == reflect.Slice:
		return d.decodeList(v, target, name, tag)
	default:
		return d.decodeObject(v, target, name)
	}
	return nil
}

func (d *document) decodeNumber(v hujson.Value, target reflect.Value, name string, tag reflect.StructTag) error {
	if v.Value.Kind() == '"' {
		return d.mismatch(v, name, "a number without quotes")
	}
	literal, _ := v.Value.(hujson.Literal)
	low, _ := strconv.ParseFloat(tag.Get("min"), 64)
	high, _ := strconv.ParseFloat(tag.Get("max"), 64)
	n, err := strconv.ParseFloat(string(literal), 64)
	fits := err == nil && n >= low && n <= high
	switch {
	case fits && target.CanFloat():
		target.SetFloat(n)
	case fits && n == math.Trunc(n):
		target.SetInt(int64(n))
	case target.CanFloat():
		return d.mismatch(v, name, "a number from "+tag.Get("min")+" to "+tag.Get("max"))
	default:
		return d.mismatch(v, name, "a whole number from "+tag.Get("min")+" to "+tag.Get("max"))
	}
	return nil
}

// decodeEnv keeps each value as it is written: an empty one and a space are values too.
func (d *document) decodeEnv(v hujson.Value, target reflect.Value, name string) error {
	members, err := d.members(v, name)
	if err != nil {
		return err
	}
	env := map[string]string{}
	for _, m := range members {
		if !IsVariable(m.key) {
			return d.errorAt(m.offset, "%.60q is no name for a variable; use letters, digits and _", m.key)
		}
		if env[m.key], err = d.stringOf(m.value, name+"."+m.key, func(s string) string { return s }); err != nil {
			return err
		}
	}
	target.Set(reflect.ValueOf(env))
	return nil
}

// stringOf returns the text of v after trim.
func (d *document) stringOf(v hujson.Value, name string, trim func(string) string) (string, error) {
	if v.Value.Kind() != '"' {
		return "", d.mismatch(v, name, "text in quotes")
	}
	text := trim(v.Value.(hujson.Literal).String())
	if strings.ContainsRune(text, utf8.RuneError) {
		return "", d.errorAt(v.StartOffset, "%s holds a character that is not UTF-8; save the file as UTF-8", name)
	}
	if i := strings.IndexFunc(text, func(r rune) bool { return r < ' ' && r != '\n' && r != '\t' }); i >= 0 {
		return "", d.errorAt(v.StartOffset, `%s holds the control character %q; remove it, or write \\ if a backslash was meant`, name, text[i])
	}
	return text, nil
}

func (d *document) decodeString(v hujson.Value, target reflect.Value, name string, tag reflect.StructTag) error {
	text, err := d.stringOf(v, name, strings.TrimSpace)
	if err != nil {
		return err
	}
	if enum := tag.Get("enum"); enum != "" {
		if text = strings.ToLower(text); !slices.Contains(strings.Split(enum, ","), text) {
			return d.mismatch(v, name, "one of "+strings.ReplaceAll(enum, ",", ", "))
		}
	}
	if rule, ok := rules[tag.Get("is")]; ok {
		if text, ok = rule.clean(text); !ok {
			return d.mismatch(v, name, rule.want)
		}
	}
	target.SetString(text)
	return nil
}

func (d *document) decodeList(v hujson.Value, target reflect.Value, name string, tag reflect.StructTag) error {
	list, ok := v.Value.(*hujson.Array)
	if !ok {
		return d.mismatch(v, name, "a list in [ ]")
	}
	target.Set(reflect.MakeSlice(target.Type(), 0, len(list.Elements))) // it replaces the default
	for i, element := range list.Elements {
		item := reflect.New(target.Type().Elem()).Elem()
		itemName := fmt.Sprintf("%s[%d]", name, i)
		if err := d.decode(element, item, itemName, tag); err != nil {
			return err
		}
		if item.IsZero() {
			return d.errorAt(element.StartOffset, "%s is empty; fill it in or remove it", itemName)
		}
		target.Set(reflect.Append(target, item))
	}
	return nil
}

func (d *document) decodeObject(v hujson.Value, target reflect.Value, name string) error {
	members, err := d.members(v, name)
	if err != nil {
		return err
	}
	for _, m := range members {
		field, known := fieldByKey(target.Type(), m.key)
		if !known {
			d.warnUnknown(m, keysOf(target.Type()))
		} else if err := d.decode(m.value, target.FieldByIndex(field.Index), name+"."+m.key, field.Tag); err != nil {
			return err
		}
	}
	for field, value := range target.Fields() {
		if field.Tag.Get("required") != "" && value.IsZero() {
			return d.errorAt(v.StartOffset, "%s needs a %q", name, keyOf(field))
		}
	}
	return nil
}

func keyOf(field reflect.StructField) string {
	key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return key
}

func keysOf(t reflect.Type) (keys []string) {
	for field := range t.Fields() {
		if key := keyOf(field); key != "-" {
			keys = append(keys, key)
		}
	}
	return keys
}

func fieldByKey(t reflect.Type, key string) (reflect.StructField, bool) {
	for field := range t.Fields() {
		if keyOf(field) == key && key != "-" {
			return field, true
		}
	}
	return reflect.StructField{}, false
}

// nearest returns the candidate that the fewest keystrokes make of word.
func nearest(word string, candidates []string) (best string, distance int) {
	word = strings.ToLower(fmt.Sprintf("%.64s", word))
	distance = math.MaxInt
	for _, candidate := range candidates {
		d := levenshtein.ComputeDistance(word, candidate)
		if len(word) > 3 && strings.Contains(candidate, word) {
			d = min(d, 3) // "timeout" is near "test_timeout"
		}
		if d < distance {
			best, distance = candidate, d
		}
	}
	return best, distance
}
