package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	syntax "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"
)

const (
	// maxAliased is how many bytes the aliases of one input may stand for, with each node counted as its text and
	// nodeBytes. The YAML libraries count only nodes, and only by the document, so one long text could fill the memory.
	maxAliased = 1 << 20
	nodeBytes  = 16
)

// converter turns the YAML documents of one input into JSON. Values mean what they mean to kubectl, whose library
// converts them. That library would also drop a key that is repeated, and whatever follows a document's first value,
// so the syntax is checked first.
type converter struct{ aliasRoom int }

func newConverter() *converter { return &converter{aliasRoom: maxAliased} }

func (c *converter) toJSON(document string, linesBefore int) ([]byte, error) {
	before := *c
	value, err := c.convert(document)
	if err == nil {
		return value, nil
	}
	// Read again at its place in the file, so that the error has the file's line number.
	if _, placed := before.convert(strings.Repeat("\n", linesBefore) + document); placed != nil {
		err = placed
	}
	if strings.HasSuffix(err.Error(), "cannot start any token") {
		return nil, fmt.Errorf("%w: look for a tab in the indentation, or a ` or @ outside quotes", err)
	}
	return nil, err
}

func (c *converter) convert(document string) ([]byte, error) {
	decoder := syntax.NewDecoder(strings.NewReader(document))
	var root syntax.Node
	if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
		return []byte("null"), nil
	} else if err != nil {
		return nil, syntaxError(document, err)
	}
	if err := decoder.Decode(&syntax.Node{}); !errors.Is(err, io.EOF) {
		return nil, errors.Join(errors.New("more follows the object: indent all of it alike, or put --- between two"), err)
	}
	if err := c.check(&root); err != nil {
		return nil, err
	}
	return yaml.YAMLToJSON([]byte(document))
}

// syntaxError prefers kubectl's, which has the line of the fault and not that of the block around it. A document that
// may have anchors is not safe to ask it about.
func syntaxError(document string, ours error) error {
	if strings.Contains(document, "&") {
		return ours
	}
	_, err := yaml.YAMLToJSON([]byte(document))
	return cmp.Or(err, ours)
}

func (c *converter) check(node *syntax.Node) error {
	switch node.Kind {
	case syntax.AliasNode:
		if !c.spend(node.Alias) {
			return fmt.Errorf("line %d: aliases stand for more than the limit of %d MiB", node.Line, maxAliased>>20)
		}
	case syntax.MappingNode:
		if err := checkKeys(node); err != nil {
			return err
		}
	}
	for _, child := range node.Content {
		if err := c.check(child); err != nil {
			return err
		}
	}
	return nil
}

// spend reports whether there was room for a copy of the node. An anchor that holds itself soon has none.
func (c *converter) spend(node *syntax.Node) bool {
	if node.Kind == syntax.AliasNode {
		return c.spend(node.Alias)
	}
	if c.aliasRoom -= len(node.Value) + nodeBytes; c.aliasRoom < 0 {
		return false
	}
	for _, child := range node.Content {
		if !c.spend(child) {
			return false
		}
	}
	return true
}

func checkKeys(mapping *syntax.Node) error {
	lines := map[string]int{}
	for i := 0; i < len(mapping.Content); i += 2 {
		key := mapping.Content[i]
		if key.Kind != syntax.ScalarNode || key.Value == "<<" {
			continue
		}
		if first, repeated := lines[key.Value]; repeated {
			return fmt.Errorf("line %d: duplicate field %.80q, first set in line %d: remove one, or put --- between two objects", key.Line, key.Value, first)
		}
		lines[key.Value] = key.Line
	}
	return nil
}
