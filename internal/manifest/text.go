package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

// MaxSize is the largest input, in bytes.
const MaxSize = 32 << 20

// ReadText returns the text of a file that is no manifest but may have been saved as one was, such as a certificate.
func ReadText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return readText(path, file)
}

// readText returns UTF-8 with LF line endings and no byte order mark.
func readText(name string, r io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxSize+1))
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	if len(data) > MaxSize {
		return "", fmt.Errorf("%s: larger than the limit of %d MiB", name, MaxSize>>20)
	}
	if data, err = toUTF8(data); err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	// Files that were joined together have a mark at the start of each part.
	return strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\n\ufeff", "\n"), nil
}

func toUTF8(data []byte) (_ []byte, err error) {
	if order, ok := utf16Order(data); ok {
		data, err = unicode.UTF16(order, unicode.IgnoreBOM).NewDecoder().Bytes(data)
	}
	if err != nil || !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		return nil, errors.New("not text in UTF-8 or UTF-16: save it as UTF-8")
	}
	return data, nil
}

// utf16Order recognises UTF-16 as YAML does: by its mark, or by the zero byte of a first character that is ASCII.
func utf16Order(data []byte) (unicode.Endianness, bool) {
	if len(data) < 2 {
		return unicode.BigEndian, false
	}
	if data[0] == 0xff && data[1] == 0xfe || data[1] == 0 {
		return unicode.LittleEndian, true
	}
	return unicode.BigEndian, data[0] == 0xfe && data[1] == 0xff || data[0] == 0
}
