package sdkserver

import (
	"context"
	"errors"
	"io"

	"google.golang.org/protobuf/types/known/durationpb"

	sdkpb "stadion.dev/stadion/gen/go/agones/dev/sdk"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
)

// stableSDK serves states, metadata, pings and watches.
type stableSDK struct {
	sdkpb.UnimplementedSDKServer
	*core
}

func (s stableSDK) Ready(ctx context.Context, _ *sdkpb.Empty) (*sdkpb.Empty, error) {
	return s.change(ctx, &healthv1.Change{Kind: &healthv1.Change_Ready_{Ready: &healthv1.Change_Ready{}}})
}

func (s stableSDK) Allocate(ctx context.Context, _ *sdkpb.Empty) (*sdkpb.Empty, error) {
	return s.change(ctx, &healthv1.Change{Kind: &healthv1.Change_Allocate_{Allocate: &healthv1.Change_Allocate{}}})
}

func (s stableSDK) Shutdown(ctx context.Context, _ *sdkpb.Empty) (*sdkpb.Empty, error) {
	return s.change(ctx, &healthv1.Change{Kind: &healthv1.Change_Shutdown_{Shutdown: &healthv1.Change_Shutdown{}}})
}

func (s stableSDK) Reserve(ctx context.Context, duration *sdkpb.Duration) (*sdkpb.Empty, error) {
	reserve := &healthv1.Change_Reserve{Duration: &durationpb.Duration{Seconds: duration.GetSeconds()}}
	return s.change(ctx, &healthv1.Change{Kind: &healthv1.Change_Reserve_{Reserve: reserve}})
}

func (s stableSDK) SetLabel(ctx context.Context, entry *sdkpb.KeyValue) (*sdkpb.Empty, error) {
	return s.change(ctx, &healthv1.Change{Kind: &healthv1.Change_SetLabel{SetLabel: metadata(entry)}})
}

func (s stableSDK) SetAnnotation(ctx context.Context, entry *sdkpb.KeyValue) (*sdkpb.Empty, error) {
	return s.change(ctx, &healthv1.Change{Kind: &healthv1.Change_SetAnnotation{SetAnnotation: metadata(entry)}})
}

func (s stableSDK) GetGameServer(ctx context.Context, _ *sdkpb.Empty) (*sdkpb.GameServer, error) {
	return s.Feed.Latest(ctx)
}

func (s stableSDK) WatchGameServer(_ *sdkpb.Empty, stream sdkpb.SDK_WatchGameServerServer) error {
	return s.watch(stream.Context(), stream.Send)
}

func (s stableSDK) Health(stream sdkpb.SDK_HealthServer) error {
	var message sdkpb.Empty
	for {
		switch err := stream.RecvMsg(&message); {
		case errors.Is(err, io.EOF):
			return stream.SendAndClose(&sdkpb.Empty{})
		case err != nil:
			return err
		}
		s.ping()
	}
}

func (s stableSDK) change(ctx context.Context, change *healthv1.Change) (*sdkpb.Empty, error) {
	_, err := s.do(ctx, change)
	return &sdkpb.Empty{}, err
}

func metadata(entry *sdkpb.KeyValue) *healthv1.Change_Metadata {
	return &healthv1.Change_Metadata{Key: entry.GetKey(), Value: entry.GetValue()}
}
