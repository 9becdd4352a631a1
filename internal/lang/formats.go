package lang

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"
	"go.yaml.in/yaml/v3"
	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"gopkg.in/ini.v1"
)

// Entry is one value of a data file.
type Entry struct {
	Key   string // the keys that lead to it, joined by slashes; a list's items share one
	Value string
}

// format is a kind of data file.
type format struct {
	names []string
	read  func(text []byte) ([]Entry, error)
	// shape, if set, is the canonical form, where the entries leave out something that matters.
	shape func(text []byte) ([]byte, error)
}

// formats is in order: the first whose names fit is the file's.
var formats = []format{
	{names: []string{"package.json", "package-lock.json", "composer.json"}, read: readJSON, shape: compactJSON},
	{names: []string{"*.jsonc", "{ts,js}config*.json", ".*.json", "{biome,deno,devcontainer,settings,launch,tasks,extensions,turbo,poing}.json", "appsettings*.json"}, read: readJSON, shape: minimalJSON},
	{names: []string{"*.json"}, read: readJSON, shape: compactJSON},
	{names: []string{"*.toml", "Pipfile", "{Cargo,uv,poetry}.lock"}, read: readTOML},
	{names: []string{"*.{yaml,yml}"}, read: readYAML},
	{names: []string{"*.{xml,xml.dist,csproj,fsproj,vbproj,props,targets,runsettings,resx,svg,xaml}"}, read: readXML, shape: sameXML},
	{names: []string{"{tox,pytest,.pytest,mypy,.mypy}.ini", "setup.cfg", ".flake8", "{,.}pylintrc", ".coveragerc", ".editorconfig", ".globalconfig"}, read: readINI},
}

func formatOf(file string) *format {
	if at := slices.IndexFunc(formats, func(f format) bool { return named(file, f.names) }); at >= 0 {
		return &formats[at]
	}
	return nil
}

// decoded returns text as UTF-8 without a byte order mark.
func decoded(content []byte) []byte {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err != nil {
		return content
	}
	return text
}

func (f *format) canonical(_ string, content []byte) ([]byte, error) {
	if f.shape != nil {
		return f.shape(decoded(content))
	}
	entries, err := f.read(decoded(content))
	return fmt.Appendf(nil, "%q", entries), err
}

// Entries reads a JSON, TOML, YAML, XML or INI file.
func Entries(file string, content []byte) ([]Entry, error) {
	f := formatOf(file)
	if f == nil {
		return nil, fmt.Errorf("%s is in no known format", file)
	}
	return f.read(decoded(content))
}

func below(key, name string) string { return strings.TrimPrefix(key+"/"+name, "/") }

// flatten lists a decoded value. The empty entries keep the shape of lists.
func flatten(key string, value any) []Entry {
	var entries []Entry
	switch value := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			entries = append(entries, flatten(below(key, name), value[name])...)
		}
		return append(entries, Entry{Key: key})
	case []any:
		entries = []Entry{{Key: key}}
		for _, item := range value {
			entries = append(entries, flatten(key, item)...)
		}
		return append(entries, Entry{Key: key})
	case string:
		return []Entry{{key, `"` + value + `"`}}
	}
	return []Entry{{key, fmt.Sprintf("%T %[1]v", value)}}
}

func readJSON(text []byte) ([]Entry, error) {
	text, err := minimalJSON(text)
	if err != nil {
		return nil, err
	}
	var value any
	err = json.Unmarshal(text, &value)
	return flatten("", value), err
}

func compactJSON(text []byte) ([]byte, error) {
	if _, err := minimalJSON(text); err != nil { // its errors give the line
		return nil, err
	}
	var compact bytes.Buffer
	err := json.Compact(&compact, text)
	return compact.Bytes(), err
}

// minimalJSON allows comments and trailing commas.
func minimalJSON(text []byte) ([]byte, error) {
	return hujson.Minimize(append(slices.Clone(text), '\n'))
}

func readTOML(text []byte) ([]Entry, error) {
	var value map[string]any
	err := toml.Unmarshal(text, &value)
	if located, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := located.Position()
		err = fmt.Errorf("line %d: %w", line, err)
	}
	return flatten("", value), err
}

func readYAML(text []byte) ([]Entry, error) {
	var entries []Entry
	var add func(key string, node *yaml.Node)
	add = func(key string, node *yaml.Node) {
		if node.Anchor != "" {
			entries = append(entries, Entry{key, "&" + node.Anchor})
		}
		if len(node.Content) > 0 && node.Style&yaml.TaggedStyle != 0 {
			entries = append(entries, Entry{key, node.ShortTag()})
		}
		for i, child := range node.Content {
			if node.Kind != yaml.MappingNode {
				add(key, child)
			} else if i%2 == 1 {
				add(below(key, node.Content[i-1].Value), child)
			}
		}
		if len(node.Content) > 0 {
			entries = append(entries, Entry{Key: key})
			return
		}
		// Older readers take yes and no for booleans unless they are quoted.
		quoted := node.Style != 0 && slices.Contains([]string{"yes", "no", "on", "off", "y", "n"}, strings.ToLower(node.Value))
		entries = append(entries, Entry{key, fmt.Sprint(node.ShortTag(), " ", quoted, " ", node.Value)})
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return entries, nil
		} else if err != nil {
			return nil, err
		}
		add("", &document)
	}
}

func readINI(text []byte) ([]Entry, error) {
	file, err := ini.LoadSources(ini.LoadOptions{AllowPythonMultilineValues: true, AllowBooleanKeys: true, IgnoreInlineComment: true,
		PreserveSurroundedQuote: true, IgnoreContinuation: true, ReaderBufferSize: len(text) + 1}, text)
	if err != nil {
		return nil, err
	}
	var entries []Entry
	for _, section := range file.Sections() {
		for _, key := range section.Keys() {
			for line := range strings.Lines(key.Value()) {
				if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
					entries = append(entries, Entry{below(section.Name(), key.Name()), line})
				}
			}
		}
	}
	return entries, nil
}

// element is an XML element of any name.
type element struct {
	XMLName    xml.Name
	Attributes []xml.Attr `xml:",any,attr"`
	Text       string     `xml:",chardata"`
	Children   []element  `xml:",any"`
}

func readXML(text []byte) ([]Entry, error) {
	decoder := xml.NewDecoder(bytes.NewReader(text))
	decoder.Entity = xml.HTMLEntity
	decoder.CharsetReader = func(label string, input io.Reader) (io.Reader, error) {
		if strings.HasPrefix(strings.ToLower(label), "utf-16") { // its byte order mark had it decoded
			return input, nil
		}
		return charset.NewReaderLabel(label, input)
	}
	// The library reads no document type, so it cannot know the entities of one.
	decoder.Strict = !bytes.Contains(text, []byte("<!ENTITY"))
	var root element
	err := decoder.Decode(&root)
	for err == nil {
		if _, err = decoder.Token(); errors.Is(err, io.EOF) {
			return root.entries(""), nil
		}
	}
	return nil, err
}

// entries names an element that has an artifactId by both, as in plugin:maven-surefire-plugin.
func (e element) entries(parent string) []Entry {
	key := below(parent, e.XMLName.Local)
	if at := slices.IndexFunc(e.Children, func(child element) bool { return child.XMLName.Local == "artifactId" }); at >= 0 && parent != "" {
		key += ":" + e.Children[at].Text
	}
	entries := []Entry{{key, strings.TrimSpace(e.Text)}}
	for _, a := range e.Attributes {
		entries = append(entries, Entry{below(key, "@"+a.Name.Local), a.Value})
	}
	for _, child := range e.Children {
		entries = append(entries, child.entries(key)...)
	}
	return entries
}

var xmlComment = anyOf(`(?s)\s*<!--.*?-->`)

// sameXML keeps the space between elements, which may be text.
func sameXML(text []byte) ([]byte, error) {
	_, err := readXML(text)
	if bytes.Contains(text, []byte("<![CDATA[")) {
		return text, err
	}
	return xmlComment().ReplaceAll(text, nil), err
}
