package v1

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// placesOfQuantities returns a document for each place in a type that holds a quantity, with %s for that.
func placesOfQuantities(t reflect.Type) (documents []string) {
	wrap := func(before string, inner reflect.Type, after string) {
		for _, document := range placesOfQuantities(inner) {
			documents = append(documents, before+document+after)
		}
	}
	switch {
	case t == reflect.TypeFor[resource.Quantity]():
		return []string{"%s"}
	case t.Kind() == reflect.Pointer:
		wrap("", t.Elem(), "")
	case t.Kind() == reflect.Slice:
		wrap("[", t.Elem(), "]")
	case t.Kind() == reflect.Map:
		wrap(`{"cpu":`, t.Elem(), "}")
	case t.Kind() == reflect.Struct:
		for field := range t.Fields() {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
				wrap(`{"`+name+`":`, field.Type, "}")
			} else if field.Anonymous {
				wrap("", field.Type, "")
			}
		}
	}
	return documents
}

func TestEveryQuantityOfAPodIsBoundedBeforeItIsParsed(t *testing.T) {
	places := placesOfQuantities(reflect.TypeFor[corev1.PodTemplateSpec]())
	require.Greater(t, len(places), 10)
	for _, place := range places {
		for _, quantity := range []string{`"1e99"`, `"1e-99"`, `"100Mi"`, `"` + strings.Repeat("9", 64) + `"`} {
			_, err := PodTemplate{Raw: fmt.Sprintf(place, quantity)}.Decode()
			assert.NoError(t, err, place)
		}
		for _, quantity := range []string{`"1e100"`, `" -1.5E-100"`, `1e-100`, `"` + strings.Repeat("9", 65) + `"`} {
			_, err := PodTemplate{Raw: fmt.Sprintf(place, quantity)}.Decode()
			assert.ErrorContains(t, err, "a quantity may have", place)
		}
	}
}

func TestAnOutsizedQuantityIsNamedAndTextThatLooksLikeOneIsLeftAlone(t *testing.T) {
	_, errs := PodTemplate{Raw: `{"spec":{"containers":[{"env":[{"value":"12e45678"}]},{"resources":{"limits":{"cpu":"1e-100","cpu":"1"}}}]}}`}.DecodeStrict(nil)
	assert.Equal(t, []string{"Invalid spec.containers[1].resources.limits.cpu"}, causes(errs))
}
