// Package allocate asks for a server, through Kubernetes or straight from an allocator.
package allocate

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	allocationv1 "stadion.dev/stadion/api/allocation/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/internal/manifest"
)

const (
	kind = "GameServerAllocation"
	// maxWait only keeps the number within its field. Allocators have lower limits, and say so.
	maxWait = 24 * time.Hour
)

// Options are a request as the command line gives it.
type Options struct {
	// File holds a GameServerAllocation; "-" is standard input. It excludes all but Key and Wait.
	File     string
	Fleet    string
	Selector string
	// States are tried in order.
	States []string
	// Labels, Annotations, Counters and Lists are each NAME=VALUE.
	Labels, Annotations, Counters, Lists []string
	Key                                  string
	Wait                                 time.Duration
}

// Request makes the allocation to send. It has a namespace only if the file names one.
func (o Options) Request(stdin io.Reader) (request *allocationv1.GameServerAllocation, err error) {
	if o.File != "" {
		request, err = readFile(o.File, stdin)
	} else {
		request, err = o.fromFlags()
	}
	if err != nil {
		return nil, err
	}
	if o.Wait < 0 || o.Wait > maxWait {
		return nil, fmt.Errorf("--wait %s is out of range", o.Wait)
	}
	if o.Wait > 0 {
		request.Spec.WaitSeconds = int32((o.Wait + time.Second - 1) / time.Second)
	}
	if o.Key != "" {
		request.Spec.RequestKey = o.Key
	}
	return request, nil
}

func (o Options) fromFlags() (*allocationv1.GameServerAllocation, error) {
	if o.Fleet == "" && strings.TrimSpace(o.Selector) == "" {
		// As from a script whose variable is not set.
		return nil, errors.New("--fleet, --selector or --filename is given but empty, which would take any server")
	}
	selector, err := parseSelector(o.Selector)
	if err != nil {
		return nil, fmt.Errorf("--selector: %w", err)
	}
	if o.Fleet != "" {
		if other, ok := selector.MatchLabels[names.FleetLabel]; ok && other != o.Fleet {
			return nil, fmt.Errorf("--fleet says %q, but --selector says %q", o.Fleet, other)
		}
		selector.MatchLabels[names.FleetLabel] = o.Fleet
	}
	spec := allocationv1.GameServerAllocationSpec{
		Metadata: allocationv1.Metadata{Labels: map[string]string{}, Annotations: map[string]string{}},
		Counters: map[string]allocationv1.CounterAction{}, Lists: map[string]allocationv1.ListAction{},
	}
	if len(o.States) == 0 {
		// A request with no selector would take a server of any fleet.
		return nil, errors.New("--state is empty: want Ready, Allocated or both")
	}
	for _, state := range o.States {
		spec.Selectors = append(spec.Selectors, allocationv1.GameServerSelector{LabelSelector: *selector, GameServerState: state})
	}
	for _, flag := range []struct {
		name  string
		pairs []string
		set   func(name, value string) error
	}{
		{"label", o.Labels, setIn(spec.Metadata.Labels)},
		{"annotation", o.Annotations, setIn(spec.Metadata.Annotations)},
		{"counter", o.Counters, addToCounter(spec.Counters)},
		{"list", o.Lists, addToList(spec.Lists)},
	} {
		for _, pair := range flag.pairs {
			name, value, ok := strings.Cut(pair, "=")
			if !ok || name == "" {
				return nil, fmt.Errorf("--%s %q: want NAME=VALUE", flag.name, pair)
			}
			if err := flag.set(name, value); err != nil {
				return nil, fmt.Errorf("--%s %q: %w", flag.name, pair, err)
			}
		}
	}
	return &allocationv1.GameServerAllocation{Spec: spec}, nil
}

// parseSelector reads kubectl's syntax. Kubernetes' own converter refuses "!=", and keeps only the last of "a=1,a=2".
func parseSelector(text string) (*metav1.LabelSelector, error) {
	requirements, err := labels.ParseToRequirements(text)
	if err != nil {
		return nil, err
	}
	operators := map[selection.Operator]metav1.LabelSelectorOperator{
		selection.Equals: metav1.LabelSelectorOpIn, selection.DoubleEquals: metav1.LabelSelectorOpIn, selection.In: metav1.LabelSelectorOpIn,
		selection.NotEquals: metav1.LabelSelectorOpNotIn, selection.NotIn: metav1.LabelSelectorOpNotIn,
		selection.Exists: metav1.LabelSelectorOpExists, selection.DoesNotExist: metav1.LabelSelectorOpDoesNotExist,
	}
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{}}
	for _, r := range requirements {
		operator, known := operators[r.Operator()]
		values := r.ValuesUnsorted()
		_, taken := selector.MatchLabels[r.Key()]
		switch {
		case !known:
			return nil, fmt.Errorf("%q: labels cannot be compared as numbers", r.String())
		case operator == metav1.LabelSelectorOpIn && len(values) == 1 && !taken:
			selector.MatchLabels[r.Key()] = values[0]
		default:
			selector.MatchExpressions = append(selector.MatchExpressions, metav1.LabelSelectorRequirement{Key: r.Key(), Operator: operator, Values: values})
		}
	}
	return selector, nil
}

func setIn(values map[string]string) func(name, value string) error {
	return func(name, value string) error {
		values[name] = value
		return nil
	}
}

func addToCounter(counters map[string]allocationv1.CounterAction) func(name, value string) error {
	return func(name, value string) error {
		action := allocationv1.Increment
		if rest, negative := strings.CutPrefix(value, "-"); negative {
			action, value = allocationv1.Decrement, rest
		}
		amount, err := strconv.ParseInt(value, 10, 64)
		if err != nil || amount < 0 {
			return errors.New("want a whole number, such as 1 or -1")
		}
		if _, twice := counters[name]; twice {
			return errors.New("this counter is given twice")
		}
		counters[name] = allocationv1.CounterAction{Action: &action, Amount: &amount}
		return nil
	}
}

func addToList(lists map[string]allocationv1.ListAction) func(name, value string) error {
	return func(name, value string) error {
		lists[name] = allocationv1.ListAction{AddValues: append(lists[name].AddValues, value)}
		return nil
	}
}

func readFile(path string, stdin io.Reader) (*allocationv1.GameServerAllocation, error) {
	var documents []manifest.Document
	var err error
	if path == "-" {
		path = "standard input"
		documents, err = manifest.Read(path, stdin)
	} else {
		documents, err = manifest.ReadFile(path)
	}
	if err != nil {
		return nil, err
	}
	if len(documents) != 1 {
		return nil, fmt.Errorf("%s holds %d objects: want one %s", path, len(documents), kind)
	}
	document := documents[0]
	if document.Kind != kind || document.APIVersion != allocationv1.GroupVersion.String() {
		return nil, fmt.Errorf("%s is a %s of %s: want a %s of %s", document.Source, document.Kind, document.APIVersion, kind, allocationv1.GroupVersion)
	}
	// A misspelt selector that was merely dropped would allocate any server at all.
	var request allocationv1.GameServerAllocation
	if err := document.DecodeStrict(&request); err != nil {
		return nil, err
	}
	return &request, nil
}
