package source

import (
	"encoding/hex"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/storage"
)

// hiveNull is the value in the name of the folder whose column is NULL.
const hiveNull = "__HIVE_DEFAULT_PARTITION__"

// labelType keeps the text as it is written, "007" too.
var labelType = column.Type{Kind: column.String}

// label is the column that a folder named key=value gives to the files below it.
type label struct {
	name, text string
	// value has one row. All batches of those files share it as their dictionary.
	value *column.Vector
}

func parseLabel(folderName string) (label, bool) {
	name, text, ok := strings.Cut(folderName, "=")
	if !ok || name == "" {
		return label{}, false
	}
	l := label{unescape(name), unescape(text), &column.Vector{Type: labelType}}
	if l.text == hiveNull {
		l.value.AppendNull()
	} else {
		l.value.AppendBytes([]byte(l.text))
	}
	return l, true
}

// unescape undoes Hive's %XX. Unlike in a URL, any other % stands for itself.
func unescape(text string) string {
	var plain []byte
	for i := 0; i < len(text); i++ {
		if text[i] == '%' && i+2 < len(text) {
			if decoded, err := hex.AppendDecode(plain, []byte(text[i+1:i+3])); err == nil {
				plain, i = decoded, i+2
				continue
			}
		}
		plain = append(plain, text[i])
	}
	return string(plain)
}

func indexOfLabel(all []label, name string) int {
	return slices.IndexFunc(all, func(l label) bool { return strings.EqualFold(l.name, name) })
}

// describeLabels gives the same text for the same columns and values.
func describeLabels(all []label) string {
	texts := make([]string, len(all))
	for i, l := range all {
		texts[i] = fmt.Sprintf("%q=%q", strings.ToLower(l.name), l.text)
	}
	slices.Sort(texts)
	return strings.Join(texts, "/")
}

// labels are those of a folder and of the folders around it, outermost first.
type labels struct {
	all []label
	// The first ones, from the path that the user gave, yield to a deeper folder
	// with the same key, as in backups/dt=5/events/dt=1.
	given int
}

// final returns the labels that every file below the folder will have.
func (ls labels) final() []label { return ls.all[ls.given:] }

// givenLabels reads the folders of an absolute path, however it was spelt.
func givenLabels(entry *storage.Entry) (ls labels) {
	paths := []string{entry.Resolved}
	if absolute, err := filepath.Abs(entry.Path); err == nil && !storage.IsRemote(entry.Path) {
		paths = []string{absolute, entry.Resolved}
	}
	for _, path := range paths {
		if !entry.IsFolder {
			path, _ = storage.Split(path)
		}
		ls = ls.around(path)
	}
	return ls
}

// around adds, as given, those labels of a path whose keys are new.
func (ls labels) around(path string) labels {
	for path != "" {
		var name string
		path, name = storage.Split(path)
		if l, ok := parseLabel(name); ok && indexOfLabel(ls.all, l.name) < 0 {
			ls.all, ls.given = append([]label{l}, ls.all...), ls.given+1
		}
	}
	return ls
}

// into returns the labels of a folder inside the one that has ls. A link, such as
// "latest", also has those of the folder that it leads to.
func (ls labels) into(folder *storage.Entry) (labels, error) {
	if l, ok := parseLabel(folder.Name()); ok {
		switch i := indexOfLabel(ls.all, l.name); {
		case i < 0:
			ls.all = append(slices.Clip(ls.all), l)
		case i < ls.given:
			ls.all, ls.given = slices.Concat(ls.all[:i], ls.all[i+1:], []label{l}), ls.given-1
		case ls.all[i].text != l.text:
			return ls, fmt.Errorf("%s: two folders on this path give %q different values", folder.Path, l.name)
		}
	}
	if folder.IsLink {
		ls = ls.around(folder.Resolved)
	}
	return ls, nil
}
