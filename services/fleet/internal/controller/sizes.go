package controller

import (
	"context"
	"maps"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/types"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	fleetv1 "stadion.dev/stadion/gen/go/stadion/fleet/v1"
	"stadion.dev/stadion/internal/clip"
	"stadion.dev/stadion/internal/follow"
	"stadion.dev/stadion/internal/rpc"
	"stadion.dev/stadion/internal/telemetry"
	"stadion.dev/stadion/services/fleet/internal/roster"
)

const (
	maxReasonBytes    = 256
	talliesPerMessage = 32
	// maxTallyBytes keeps a full message within what the autoscaler accepts. One that it refused would end the stream
	// of every Fleet.
	maxTallyBytes = rpc.MaxResponseBytes/talliesPerMessage - 1024
	// A tally may have to sort a large Fleet. A rest after those that took long leaves the roster to the workers.
	slowTallies = time.Millisecond
	restPerWork = 4
	longestRest = 100 * time.Millisecond
)

var errNotLeading = status.Error(codes.Unavailable, "this replica does not lead")

// Sizes serves the autoscaler.
func (c *Controller) Sizes() fleetv1.SizeServiceServer { return sizeService{c: c} }

type sizeService struct {
	fleetv1.UnimplementedSizeServiceServer
	c *Controller
}

// reader is one stream of tallies. It holds the Fleets that have changed rather than their tallies, so that a slow
// one costs no memory and misses nothing but history.
type reader struct {
	changed map[types.UID]struct{}
	wake    follow.Signal
}

func (r *reader) note(fleet types.UID) {
	r.changed[fleet] = struct{}{}
	r.wake.Raise()
}

func (s sizeService) WatchTallies(_ *fleetv1.WatchTalliesRequest, stream fleetv1.SizeService_WatchTalliesServer) error {
	c, ctx := s.c, stream.Context()
	select {
	case <-ctx.Done():
		return status.FromContextError(ctx.Err()).Err()
	case <-c.leading:
	}
	me := &reader{changed: map[types.UID]struct{}{}, wake: follow.NewSignal()}
	var fleets []types.UID
	c.with(func(r *roster.Roster, _ time.Time) { c.readers[me], fleets = struct{}{}, r.Fleets() })
	defer c.with(func(*roster.Roster, time.Time) { delete(c.readers, me) })

	sent := map[types.UID]*fleetv1.FleetRef{}
	for synced := false; ; {
		n := min(len(fleets), talliesPerMessage)
		reply, took := c.tallies(fleets[:n], sent)
		fleets = fleets[n:]
		if reply.Synced = synced || len(fleets) == 0; len(reply.Tallies)+len(reply.Gone) > 0 || reply.Synced != synced {
			if err := stream.Send(reply); err != nil {
				return err
			}
		}
		if took > slowTallies {
			time.Sleep(min(restPerWork*took, longestRest))
		}
		if synced = reply.Synced; len(fleets) > 0 {
			continue
		}
		select {
		case <-ctx.Done():
			return status.FromContextError(ctx.Err()).Err()
		case <-me.wake:
		}
		c.with(func(*roster.Roster, time.Time) {
			fleets = slices.Collect(maps.Keys(me.changed))
			clear(me.changed)
		})
	}
}

func (c *Controller) tallies(fleets []types.UID, sent map[types.UID]*fleetv1.FleetRef) (reply *fleetv1.WatchTalliesResponse, took time.Duration) {
	reply = &fleetv1.WatchTalliesResponse{}
	c.with(func(r *roster.Roster, began time.Time) {
		for _, uid := range fleets {
			if tally := r.Tally(uid); tally != nil && proto.Size(tally) <= maxTallyBytes {
				reply.Tallies, sent[uid] = append(reply.Tallies, tally), tally.Fleet
			} else if sent[uid] != nil {
				reply.Gone = append(reply.Gone, sent[uid])
				delete(sent, uid)
			}
		}
		took = time.Since(began)
	})
	return reply, took
}

func (s sizeService) SetSize(ctx context.Context, request *fleetv1.SetSizeRequest) (*fleetv1.SetSizeResponse, error) {
	if err := s.check(request.Fleet, request.Autoscaler); err != nil {
		return nil, err
	}
	if request.Size < 0 {
		return nil, status.Errorf(codes.InvalidArgument, "size: %d is negative", request.Size)
	}
	decision := agonesv1.SizeDecision{
		Autoscaler: request.Autoscaler.Name, AutoscalerUID: types.UID(request.Autoscaler.Uid), Replicas: request.Size,
		Reason: clip.Text(request.Reason, maxReasonBytes),
	}
	var found bool
	origin := telemetry.Traceparent(ctx)
	s.c.with(func(r *roster.Roster, _ time.Time) {
		found = r.Decide(types.UID(request.Fleet.Uid), decision, request.Revision, origin)
	})
	if !found {
		return nil, status.Errorf(codes.NotFound, "Fleet %s/%s is gone", request.Fleet.Namespace, request.Fleet.Name)
	}
	return &fleetv1.SetSizeResponse{}, nil
}

func (s sizeService) ReleaseSize(_ context.Context, request *fleetv1.ReleaseSizeRequest) (*fleetv1.ReleaseSizeResponse, error) {
	if err := s.check(request.Fleet, request.Autoscaler); err != nil {
		return nil, err
	}
	s.c.with(func(r *roster.Roster, _ time.Time) {
		r.Release(types.UID(request.Fleet.Uid), types.UID(request.Autoscaler.Uid))
	})
	return &fleetv1.ReleaseSizeResponse{}, nil
}

func (s sizeService) check(fleet *fleetv1.FleetRef, autoscaler *fleetv1.AutoscalerRef) error {
	switch {
	case fleet.GetUid() == "":
		return status.Error(codes.InvalidArgument, "fleet.uid is required")
	case autoscaler.GetUid() == "":
		return status.Error(codes.InvalidArgument, "autoscaler.uid is required")
	case len(content.IsDNS1123Subdomain(autoscaler.GetName())) > 0:
		return status.Errorf(codes.InvalidArgument, "autoscaler.name: %q is not the name of an object", autoscaler.GetName())
	case !s.c.isLeading():
		return errNotLeading
	}
	return nil
}
