package feed

import (
	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/lifecycle"
	"stadion.dev/stadion/services/health/internal/holder"
	"stadion.dev/stadion/services/health/internal/world"
)

// standing is what a replica says of a server, apart from the server itself.
type standing struct {
	version                                     uint64
	session, offered, draining, awaitingSession bool
}

// surroundings are the facts that decide whether players could reach a server, and keep it.
type surroundings struct {
	pod      *world.Pod
	node     *world.Node
	disowned bool
}

func assess(snapshot holder.Snapshot, around surroundings) standing {
	s := snapshot.Server
	sound := (s.State == names.Ready || s.State == names.Allocated) && s.DeletedAt == nil && s.Address != "" &&
		!snapshot.Unwritable && !around.disowned
	if _, isDev := snapshot.Object.DevAddress(); !isDev {
		sound = sound && around.pod != nil && !around.pod.Facts.Terminating &&
			around.node != nil && around.node.Ready && lifecycle.ListsAddress(around.node.Addresses, s.Address)
	}
	// A server whose sidecar has never called may have none of ours, and then nothing is waited for.
	heard := snapshot.CaughtUp || !snapshot.Session && s.Ledger.GetEpoch() == 0
	return standing{
		version: s.Version, session: snapshot.Session, offered: sound && heard, awaitingSession: sound && !heard,
		draining: around.node != nil && around.node.Draining,
	}
}

func (s standing) candidate(server *healthv1.Server) *healthv1.Candidate {
	return &healthv1.Candidate{
		Server: holder.ForAllocator(server), Session: s.session, Offered: s.offered, Draining: s.draining, AwaitingSession: s.awaitingSession,
	}
}
