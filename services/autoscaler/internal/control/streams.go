package control

import (
	"context"
	"log/slog"
	"time"

	"google.golang.org/grpc"
	"k8s.io/apimachinery/pkg/util/wait"

	allocatorv1 "stadion.dev/stadion/gen/go/stadion/allocator/v1"
	fleetv1 "stadion.dev/stadion/gen/go/stadion/fleet/v1"
)

const reopenAfter = 500 * time.Millisecond

func (w *world) followTallies(ctx context.Context, address string, conn *grpc.ClientConn) {
	source := fleetv1.NewSizeServiceClient(conn)
	followStream(ctx, address, source.WatchTallies, func(news *fleetv1.WatchTalliesResponse) {
		if news == nil {
			w.forgetTallies(source)
		} else {
			w.learnTallies(source, news)
		}
	})
}

func (w *world) followDemand(ctx context.Context, address string, conn *grpc.ClientConn) {
	followStream(ctx, address, allocatorv1.NewDemandServiceClient(conn).WatchDemand, func(news *allocatorv1.WatchDemandResponse) {
		w.learnDemand(address, news.GetDemands())
	})
}

// followStream keeps a stream open until ctx ends. It calls learn with each message, and with nil when the stream breaks.
func followStream[Request, News any](
	ctx context.Context,
	address string,
	open func(context.Context, *Request, ...grpc.CallOption) (grpc.ServerStreamingClient[News], error),
	learn func(*News),
) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		stream, err := open(ctx, new(Request), grpc.WaitForReady(true))
		for err == nil {
			var news *News
			if news, err = stream.Recv(); err == nil {
				learn(news)
			}
		}
		learn(nil)
		if ctx.Err() == nil {
			slog.InfoContext(ctx, "A stream ended", "peer", address, "error", err)
		}
	}, reopenAfter)
}
