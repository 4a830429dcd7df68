package v1

import (
	"encoding/json"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// outsized matches the quantities that Kubernetes' own parser would write out digit by digit: "1e-999999999" takes it
// many minutes and gigabytes.
var outsized = regexp.MustCompile(`^[^0-9.]*([0-9.]{65}|[0-9.]*[eE][-+]?[0-9]{3})`)

// checkQuantities must pass before the template is decoded in full. It reads tokens, and so sees each of two fields
// that have one name, as the decoder does.
func (t PodTemplate) checkQuantities(path *field.Path) *field.Error {
	tokens := json.NewDecoder(strings.NewReader(t.Raw))
	tokens.UseNumber()
	if at := findOutsized(tokens, path, "", ""); at != nil {
		return field.Invalid(at, field.OmitValueType{}, "a quantity may have 64 digits, and an exponent of 2")
	}
	return nil
}

// findOutsized reads one value, that of parent.key. It leaves faults of syntax to the decoder.
func findOutsized(tokens *json.Decoder, path *field.Path, parent, key string) *field.Path {
	token, _ := tokens.Token()
	var text string
	switch token := token.(type) {
	case json.Delim:
		return findOutsizedWithin(tokens, path, key, token == '{')
	case json.Number:
		text = token.String()
	case string:
		text = token
	}
	isQuantity := parent == "limits" || parent == "requests" || parent == "overhead" || key == "sizeLimit" || key == "divisor"
	if isQuantity && outsized.MatchString(text) {
		return path
	}
	return nil
}

func findOutsizedWithin(tokens *json.Decoder, path *field.Path, parent string, isObject bool) *field.Path {
	for i := 0; tokens.More(); i++ {
		before, at, key := tokens.InputOffset(), path.Index(i), ""
		if isObject {
			token, _ := tokens.Token()
			key, _ = token.(string)
			at = path.Child(key)
		}
		if found := findOutsized(tokens, at, parent, key); found != nil || tokens.InputOffset() == before {
			return found
		}
	}
	_, _ = tokens.Token()
	return nil
}
