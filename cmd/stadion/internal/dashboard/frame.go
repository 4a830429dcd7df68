package dashboard

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"stadion.dev/stadion/cmd/stadion/internal/life"
)

const (
	pageSize = 25
	// firstFew is how many fleets, and how many nodes, are shown until more are asked for.
	firstFew  = 6
	maxSearch = 200
)

// frame is all that the page shows at one moment. Its size does not grow with the number of servers, fleets or nodes.
type frame struct {
	Overview overview           `json:"overview"`
	Page     page[*life.Server] `json:"page"`
	Detail   *life.Story        `json:"detail,omitempty"`
}

// page is a part of a list.
type page[T any] struct {
	Total  int `json:"total"`
	Offset int `json:"offset"`
	Limit  int `json:"limit"`
	Items  []T `json:"items"`
}

func pageOf[T any](items []T, offset, limit int) page[T] {
	// The list shrinks as servers go, so a page beyond its end becomes the last one.
	offset = max(0, min(offset, (len(items)-1)/limit*limit))
	return page[T]{len(items), offset, limit, append([]T{}, items[offset:min(offset+limit, len(items))]...)}
}

// query is what the page has asked to see.
type query struct {
	window time.Duration
	ended  bool
	// fleet is namespace/name. server is namespace/name, and may go on with /uid.
	fleet, phase, node, cause, server string
	words                             []string
	offset                            int
	// more is "fleets" or "nodes" if that list is shown in whole pages, and from is where its page begins.
	more string
	from int
}

// part says which part of the list of fleets, or of nodes, is in view.
func (q query) part(list string) (offset, limit int) {
	if q.more == list {
		return q.from, pageSize
	}
	return 0, firstFew
}

func parseQuery(values url.Values) (query, error) {
	q := query{
		ended: values.Get("ended") != "", fleet: values.Get("fleet"), phase: values.Get("phase"), node: values.Get("node"),
		cause: values.Get("cause"), server: values.Get("server"), more: values.Get("all"),
	}
	search := values.Get("search")
	q.words = strings.Fields(search[:min(len(search), maxSearch)])
	q.offset, _ = strconv.Atoi(values.Get("offset"))
	q.from, _ = strconv.Atoi(values.Get("from"))
	var err error
	if q.window, err = time.ParseDuration(cmp.Or(values.Get("window"), "15m")); err != nil || q.window < time.Minute || q.window > time.Hour {
		return q, fmt.Errorf("window %q: want a duration from 1m to 1h", values.Get("window"))
	}
	return q, nil
}

func (w world) frame(q query, options Options, now time.Time) frame {
	f := frame{Overview: w.overview(q, now), Page: w.page(q, now)}
	f.Overview.Cluster, f.Overview.Namespace = options.Cluster, options.Namespace
	if server := w.find(q.server); server != nil {
		f.Detail = new(life.Tell(server, now, options.TraceURL))
	}
	return f
}

func (w world) page(q query, now time.Time) page[*life.Server] {
	servers := life.Where(w.servers, func(s *life.Server) bool { return q.matches(s, now) })
	slices.SortFunc(servers, life.NewestFirst)
	return pageOf(servers, q.offset, pageSize)
}

func (q query) matches(s *life.Server, now time.Time) bool {
	if q.ended && !endedSince(s, now.Add(-q.window)) || !q.ended && s.Gone {
		return false
	}
	return (q.fleet == "" || q.fleet == s.Namespace+"/"+s.Fleet) && (q.phase == "" || q.phase == string(s.Phase)) &&
		(q.node == "" || q.node == s.Node) && (q.cause == "" || q.cause == s.Last().Cause) &&
		!slices.ContainsFunc(q.words, func(word string) bool { return !mentions(s, word) })
}

func mentions(s *life.Server, word string) bool {
	if key, prefix, isLabel := strings.Cut(word, "="); isLabel {
		value, ok := s.Labels[key]
		return ok && strings.HasPrefix(value, prefix)
	}
	word = strings.ToLower(word)
	return strings.Contains(s.Name, word) || strings.Contains(s.Address, word) || strings.Contains(s.Node, word)
}

// find returns the server at a path. If the path has no UID, that is the last one to bear the name.
func (w world) find(path string) *life.Server {
	namespace, rest, _ := strings.Cut(path, "/")
	name, uid, _ := strings.Cut(rest, "/")
	found := life.Where(w.servers, func(s *life.Server) bool {
		return s.Name == name && s.Namespace == namespace && (uid == "" || s.UID == uid)
	})
	if len(found) == 0 {
		return nil
	}
	return slices.MaxFunc(found, func(a, b *life.Server) int { return a.Created.Compare(b.Created) })
}
