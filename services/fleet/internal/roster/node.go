package roster

import (
	"time"
)

const (
	// drainPatience is how long a Ready server on a draining node waits for its replacement. After that the drain
	// matters more: there may be no room for the replacement until it has finished.
	drainPatience = 5 * time.Minute
	// schedulerLag covers a scheduler that has not heard of a cordon yet, and the rounding of creation times.
	schedulerLag = 2 * time.Second
)

// NodeFacts is all that is kept of a Node.
type NodeFacts struct {
	Draining bool
	// System nodes are set aside for the orchestrator.
	System bool
}

type node struct {
	NodeFacts
	name          string
	exists        bool
	drainingSince time.Time
	servers       members
	// load counts the Ready and Allocated servers of all Fleets.
	load int
}

// SeeNode takes in a Node from the watch.
func (r *Roster) SeeNode(name string, facts NodeFacts, now time.Time) {
	n := r.nodeNamed(name)
	wasDraining := n.Draining
	n.NodeFacts, n.exists = facts, true
	if wasDraining == facts.Draining {
		return
	}
	n.drainingSince = now
	for _, s := range n.servers.list() {
		r.update(s, now, func() {})
	}
}

// ForgetNode takes in a Node's disappearance. Servers that are still listed on it are as good as drained.
func (r *Roster) ForgetNode(name string, now time.Time) {
	r.SeeNode(name, NodeFacts{Draining: true}, now)
	r.nodes[name].exists = false
	r.pruneNode(name)
}

// displaces spares a server that was created after the drain began: its Pod tolerates the taint, and so would each of
// its replacements.
func (n *node) displaces(s *server) bool {
	return n != nil && n.Draining && s.CreationTimestamp.Time.Before(n.drainingSince.Add(schedulerLag))
}

func (r *Roster) nodeNamed(name string) *node {
	if r.nodes[name] == nil {
		r.nodes[name] = &node{name: name}
	}
	return r.nodes[name]
}

func (r *Roster) pruneNode(name string) {
	if n := r.nodes[name]; n != nil && !n.exists && len(n.servers) == 0 {
		delete(r.nodes, name)
	}
}

func (m members) list() []*server {
	list := make([]*server, 0, len(m))
	for s := range m {
		list = append(list, s)
	}
	return list
}
