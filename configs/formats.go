package configs

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/viper"
	"go.yaml.in/yaml/v3"
)

const maxFileSize Size = 1 << 20

// FileExtensions returns those that a job file can have.
func FileExtensions() []string { return []string{".yaml", ".yml", ".toml", ".json"} }

// IsFile reports whether a path is named like a job file.
func IsFile(path string) bool {
	return slices.Contains(FileExtensions(), strings.ToLower(filepath.Ext(path)))
}

// parseFile reads any of the formats into YAML's nodes, which keep each value's text and line.
func parseFile(path string) (*yaml.Node, error) {
	switch info, err := os.Stat(path); {
	case err != nil:
		return nil, errors.Unwrap(err)
	case !IsFile(path) || !info.Mode().IsRegular():
		return nil, errors.New("a job is a file that ends in " + strings.Join(FileExtensions(), ", "))
	case Size(info.Size()) > maxFileSize:
		return nil, fmt.Errorf("it is larger than the limit of %v", maxFileSize)
	}
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	parse := parseYAML
	switch strings.ToLower(filepath.Ext(path)) {
	case ".toml":
		parse = parseTOML
	case ".json":
		parse = parseJSON
	}
	root, err := parse(text)
	if err != nil && bytes.HasPrefix(text, []byte("```")) {
		return nil, errors.New("line 1: it starts with Markdown's ```; remove that line and the one that closes it")
	}
	if at := bytes.IndexAny(text, "\u00a0\u3000\uff1a"); err != nil && at >= 0 {
		lookalike, _ := utf8.DecodeRune(text[at:])
		err = fmt.Errorf("%w; line %d has a %U, which only looks like a space or a colon", err, lineOf(text, at), lookalike)
	}
	return root, err
}

func lineOf(text []byte, offset int) int { return 1 + bytes.Count(text[:offset], []byte("\n")) }

func eachNode(n *yaml.Node, visit func(*yaml.Node)) {
	visit(n)
	for _, child := range n.Content {
		eachNode(child, visit)
	}
}

func parseTOML(text []byte) (*yaml.Node, error) {
	type placedError interface {
		error
		Position() (line, column int)
	}
	root, settings := new(yaml.Node), map[string]any{}
	decoder, err := viper.NewCodecRegistry().Decoder("toml")
	if err == nil {
		err = decoder.Decode(text, settings)
	}
	if err == nil {
		err = root.Encode(settings)
		eachNode(root, func(n *yaml.Node) { n.Line = 0 })
	} else if placed, ok := errors.AsType[placedError](err); ok {
		line, _ := placed.Position()
		err = fmt.Errorf("line %d: %w", line, err)
	}
	return root, err
}

// parseJSON takes it for the YAML that it is, once its strings are written without
// the escapes that YAML's parser lacks: \/ and pairs of surrogates.
func parseJSON(text []byte) (*yaml.Node, error) {
	if fault, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); ok {
		return nil, fmt.Errorf("line %d: %w", lineOf(text, int(fault.Offset)), fault)
	}
	return parseYAML(regexp.MustCompile(`"(?:[^"\\]|\\.)*"`).ReplaceAllFunc(bytes.ReplaceAll(text, []byte("\t"), []byte(" ")), func(quoted []byte) []byte {
		var plain string
		_ = json.Unmarshal(quoted, &plain) // it is valid
		return fmt.Appendf(nil, "%q", plain)
	}))
}

func parseYAML(text []byte) (root *yaml.Node, err error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var next yaml.Node
		switch err := decoder.Decode(&next); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, errors.New("it is empty")
		case errors.Is(err, io.EOF):
			markLoneTags(root, text)
			return root, nil
		case err != nil:
			// An unknown anchor's name may be a password that starts with a star.
			cause := regexp.MustCompile(`^yaml: | '.*' referenced`).ReplaceAllString(err.Error(), "")
			if strings.HasPrefix(cause, "found ") {
				cause = "line 1: " + cause
			}
			return nil, fmt.Errorf(`%s; save it as UTF-8, indent with spaces and not tabs, and put a value in quotes if it starts with one of * { @ " ' or has ": " in it`, cause)
		case next.Content[0].Tag == "!!null":
		case root != nil:
			return nil, fmt.Errorf("line %d: a second job starts here; give each a file of its own", next.Line)
		default:
			root = next.Content[0]
		}
	}
}

// markLoneTags finds the tag that the parser drops without a trace, which would make
// "where: ! deleted" its own opposite.
func markLoneTags(root *yaml.Node, text []byte) {
	var lines [][]rune
	for line := range strings.Lines(string(text)) {
		lines = append(lines, []rune(line))
	}
	eachNode(root, func(n *yaml.Node) {
		if n.Style&yaml.TaggedStyle == 0 && n.Line <= len(lines) && n.Column <= len(lines[n.Line-1]) && lines[n.Line-1][n.Column-1] == '!' {
			n.Tag, n.Style = "!", n.Style|yaml.TaggedStyle
		}
	})
}
