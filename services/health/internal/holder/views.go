package holder

import (
	"google.golang.org/protobuf/types/known/timestamppb"

	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/lifecycle"
)

// forSidecar leaves out what a sidecar has no use for.
func forSidecar(s *healthv1.Server) *healthv1.Server {
	view := lifecycle.Copy(s)
	view.History, view.Ledger.Receipts = nil, nil
	return view
}

// ForAllocator leaves out what an allocator has no use for. It finds requests with a key by their receipts.
func ForAllocator(s *healthv1.Server) *healthv1.Server {
	view := forSidecar(s)
	for _, receipt := range s.Ledger.GetReceipts() {
		if receipt.Digest != "" {
			view.Ledger.Receipts = append(view.Ledger.Receipts, receipt)
		}
	}
	return view
}

func gameOf(observe lifecycle.Observe) *healthv1.Game {
	if observe.Pod == nil || !observe.Pod.Game.Running {
		return &healthv1.Game{}
	}
	return &healthv1.Game{StartedAt: timestamppb.New(observe.Pod.Game.StartedAt)}
}
