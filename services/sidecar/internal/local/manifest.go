package local

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/manifest"
)

// defaultCapacity is that of a counter or list in a cluster.
const defaultCapacity = 1000

// gameServer is what local mode reads of the resource. The API's own type would bring Kubernetes into the sidecar.
type gameServer struct {
	Metadata struct {
		Name              string            `json:"name"`
		Namespace         string            `json:"namespace"`
		UID               string            `json:"uid"`
		Generation        int64             `json:"generation"`
		CreationTimestamp time.Time         `json:"creationTimestamp"`
		DeletionTimestamp time.Time         `json:"deletionTimestamp"`
		Labels            map[string]string `json:"labels"`
		Annotations       map[string]string `json:"annotations"`
	} `json:"metadata"`
	Spec struct {
		Ports []struct {
			Name          string `json:"name"`
			ContainerPort int32  `json:"containerPort"`
			HostPort      int32  `json:"hostPort"`
		} `json:"ports"`
		Health struct {
			Disabled            bool  `json:"disabled"`
			PeriodSeconds       int32 `json:"periodSeconds"`
			FailureThreshold    int32 `json:"failureThreshold"`
			InitialDelaySeconds int32 `json:"initialDelaySeconds"`
		} `json:"health"`
		SDKServer struct {
			LogLevel string `json:"logLevel"`
		} `json:"sdkServer"`
		Players *struct {
			InitialCapacity int64 `json:"initialCapacity"`
		} `json:"players"`
		Counters map[string]counter `json:"counters"`
		Lists    map[string]list    `json:"lists"`
	} `json:"spec"`
	Status struct {
		State     string              `json:"state"`
		Address   string              `json:"address"`
		Addresses []*healthv1.Address `json:"addresses"`
		Ports     []*healthv1.Port    `json:"ports"`
		Players   *healthv1.Players   `json:"players"`
		Counters  map[string]counter  `json:"counters"`
		Lists     map[string]list     `json:"lists"`
	} `json:"status"`
}

type fleet struct {
	Spec struct {
		Template gameServer `json:"template"`
	} `json:"spec"`
}

type counter struct {
	Count    int64  `json:"count"`
	Capacity *int64 `json:"capacity"`
}

type list struct {
	Values   []string `json:"values"`
	Capacity *int64   `json:"capacity"`
}

// Manifest is what a file says.
type Manifest struct {
	Server *healthv1.Server
	// LogLevel is empty if the file sets none.
	LogLevel string
}

// ReadManifest reads the one GameServer in a file, or else the template of its one Fleet.
func ReadManifest(path string, now time.Time) (Manifest, error) {
	documents, err := manifest.ReadFile(path)
	if err != nil {
		return Manifest{}, err
	}
	return fromDocuments(path, documents, now)
}

func fromDocuments(path string, documents []manifest.Document, now time.Time) (Manifest, error) {
	document, err := choose(documents)
	if err != nil {
		return Manifest{}, fmt.Errorf("%s: %w", path, err)
	}
	var fleet fleet
	gs := &fleet.Spec.Template
	if document.Kind == "Fleet" {
		err = document.Decode(&fleet)
		gs.Metadata.Name, gs.Metadata.Namespace = document.Name, document.Namespace
	} else {
		err = document.Decode(gs)
	}
	if err != nil {
		return Manifest{}, err
	}
	server := gs.server(now)
	if err := check(server); err != nil {
		return Manifest{}, fmt.Errorf("%s: %w", document.Source, err)
	}
	return Manifest{Server: server, LogLevel: gs.Spec.SDKServer.LogLevel}, nil
}

func choose(documents []manifest.Document) (manifest.Document, error) {
	for _, kind := range []string{"GameServer", "Fleet"} {
		found := slices.DeleteFunc(slices.Clone(documents), func(d manifest.Document) bool { return d.Kind != kind })
		if len(found) > 1 {
			return manifest.Document{}, fmt.Errorf("it holds %d objects of kind %s, and local mode serves one", len(found), kind)
		}
		if len(found) == 1 {
			return found[0], nil
		}
	}
	if len(documents) == 0 {
		return manifest.Document{}, errors.New("it holds no GameServer or Fleet: it is empty")
	}
	return manifest.Document{}, fmt.Errorf("it holds no GameServer or Fleet: its first object is of kind %+.80q", documents[0].Kind)
}

// server fills in what a cluster would, so that the manifest which is deployed can also be developed against.
func (gs *gameServer) server(now time.Time) *healthv1.Server {
	builtIn, meta, spec, status := BuiltIn(now), gs.Metadata, gs.Spec, gs.Status
	s := &healthv1.Server{
		Name: cmp.Or(meta.Name, builtIn.Name), Namespace: cmp.Or(meta.Namespace, builtIn.Namespace),
		Uid: cmp.Or(meta.UID, builtIn.Uid), Generation: cmp.Or(meta.Generation, 1),
		CreatedAt: timestamppb.New(cmp.Or(meta.CreationTimestamp, now)),
		Labels:    meta.Labels, Annotations: meta.Annotations,
		Health: &healthv1.HealthPolicy{
			Disabled: spec.Health.Disabled, PeriodSeconds: spec.Health.PeriodSeconds,
			FailureThreshold: spec.Health.FailureThreshold, InitialDelaySeconds: spec.Health.InitialDelaySeconds,
		},
		State: cmp.Or(status.State, names.Scheduled), Address: cmp.Or(status.Address, builtIn.Address),
		Addresses: status.Addresses, Ports: status.Ports, Players: status.Players,
		Counters: map[string]*healthv1.Counter{}, Lists: map[string]*healthv1.List{},
	}
	// These would make the state machine look for a cluster's facts, or take a cluster's records for its own.
	maps.DeleteFunc(s.Annotations, func(key, _ string) bool {
		return key == names.DevAddressAnnotation || key == names.LedgerAnnotation || key == names.HistoryAnnotation
	})
	if !meta.DeletionTimestamp.IsZero() {
		s.DeletedAt = timestamppb.New(meta.DeletionTimestamp)
	}
	if len(s.Ports) == 0 {
		for _, port := range spec.Ports {
			// No host port leads to a game that runs outside a Pod.
			s.Ports = append(s.Ports, &healthv1.Port{Name: port.Name, Port: cmp.Or(port.ContainerPort, port.HostPort, builtIn.Ports[0].Port)})
		}
	}
	if s.Players == nil && spec.Players != nil {
		s.Players = &healthv1.Players{Capacity: spec.Players.InitialCapacity}
	}
	for _, counters := range []map[string]counter{spec.Counters, status.Counters} {
		for name, counter := range counters {
			s.Counters[name] = &healthv1.Counter{Count: counter.Count, Capacity: orDefault(counter.Capacity)}
		}
	}
	for _, lists := range []map[string]list{spec.Lists, status.Lists} {
		for name, list := range lists {
			s.Lists[name] = &healthv1.List{Values: list.Values, Capacity: orDefault(list.Capacity)}
		}
	}
	return s
}

func orDefault(capacity *int64) int64 {
	if capacity == nil {
		return defaultCapacity
	}
	return *capacity
}

var states = []string{
	names.PortAllocation, names.Creating, names.Starting, names.Scheduled, names.RequestReady, names.Ready,
	names.Reserved, names.Allocated, names.Shutdown, names.Unhealthy, names.Error,
}

func check(s *healthv1.Server) error {
	if !slices.Contains(states, s.State) {
		return fmt.Errorf("status.state: %.80q is not one of %v", s.State, states)
	}
	if slices.Contains(s.Ports, nil) || slices.Contains(s.Addresses, nil) {
		return errors.New("status: an entry of ports or addresses is empty")
	}
	for name, counter := range s.Counters {
		if counter.Count < 0 || counter.Capacity < 0 {
			return fmt.Errorf("counters.%s: the count and the capacity must not be negative", name)
		}
	}
	for name, list := range s.Lists {
		if list.Capacity < 0 || list.Capacity > names.MaxListCapacity {
			return fmt.Errorf("lists.%s.capacity: must be from 0 to %d", name, names.MaxListCapacity)
		}
	}
	return nil
}
