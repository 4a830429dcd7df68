package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"
)

// cleanText returns data as UTF-8 with LF line endings and no byte order mark.
func cleanText(data []byte) (string, error) {
	if order, ok := utf16Order(data); ok {
		var err error
		if data, err = unicode.UTF16(order, unicode.IgnoreBOM).NewDecoder().Bytes(data); err != nil {
			return "", err
		}
	}
	if !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		return "", errors.New("not text in UTF-8 or UTF-16")
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	// Files that were joined together have a mark at the start of each part.
	return strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\n\ufeff", "\n"), nil
}

// utf16Order recognises UTF-16 by its mark, or by the zero byte of a first character that is ASCII.
func utf16Order(data []byte) (unicode.Endianness, bool) {
	if len(data) < 2 {
		return unicode.BigEndian, false
	}
	if data[0] == 0xff && data[1] == 0xfe || data[1] == 0 {
		return unicode.LittleEndian, true
	}
	return unicode.BigEndian, data[0] == 0xfe && data[1] == 0xff || data[0] == 0
}

// jsonValues yields each document that is not empty, as JSON.
func jsonValues(text string) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for linesBefore, part := range yamlDocuments(text) {
			values, err := convert(part, linesBefore)
			for _, value := range values {
				if string(value) != "null" && !yield(value, nil) {
					return
				}
			}
			if err != nil {
				yield(nil, err)
				return
			}
		}
	}
}

// yamlDocuments yields the text between document markers, with the number of lines that precede it.
func yamlDocuments(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		var start, offset, startLine, lineNumber int
		for line := range strings.Lines(text) {
			if isMarker(line) {
				if !yield(startLine, text[start:offset]) {
					return
				}
				start, startLine = offset+len("---"), lineNumber
			}
			offset += len(line)
			lineNumber++
		}
		yield(startLine, text[start:])
	}
}

func isMarker(line string) bool {
	if !strings.HasPrefix(line, "---") && !strings.HasPrefix(line, "...") {
		return false
	}
	return len(line) == 3 || strings.ContainsRune(" \t\n", rune(line[3]))
}

// convert reads one YAML document, or a run of JSON values such as jq prints.
func convert(part string, linesBefore int) ([][]byte, error) {
	if strings.HasPrefix(strings.TrimSpace(part), "{") {
		values, err := jsonRun(part)
		// Only YAML has comments and unquoted keys, but it would stop silently after the first of several values.
		if err == nil || len(values) > 0 && !isComment(part, values) {
			return values, err
		}
	}
	value, err := yaml.YAMLToJSON([]byte(part))
	if err != nil {
		// Parsed again at its place in the file, so that the error has the file's line number.
		_, err = yaml.YAMLToJSON([]byte(strings.Repeat("\n", linesBefore) + part))
		return nil, err
	}
	return [][]byte{value}, nil
}

func jsonRun(text string) (values [][]byte, err error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	for {
		var value json.RawMessage
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			return values, nil
		} else if err != nil {
			return values, err
		}
		values = append(values, value)
	}
}

// isComment reports whether part is one JSON value followed by a YAML comment.
func isComment(part string, values [][]byte) bool {
	rest := strings.TrimSpace(part)[len(values[0]):]
	return strings.HasPrefix(strings.TrimSpace(rest), "#")
}
