package service

import (
	"context"
	"io"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestALeadersWorkRunsOnceInEachTermAndNeverBetween(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newElection(nil, client.ObjectKey{}, true)
		ctx, stop := context.WithCancel(t.Context())
		news, result := make(chan string, 8), make(chan error)
		go func() {
			result <- e.whileLeading(ctx, func(ctx context.Context) error {
				news <- "began"
				<-ctx.Done()
				news <- "ended"
				return ctx.Err()
			})
		}()
		for range 2 {
			synctest.Wait()
			require.Empty(t, news)
			require.False(t, e.leading())
			close(e.term.Load().begun)
			require.Equal(t, "began", <-news)
			require.True(t, e.leading())
			e.endTerm()
			require.Equal(t, "ended", <-news)
		}
		stop()
		require.NoError(t, <-result)
	})
}

func TestAFailureOfALeadersWorkIsReported(t *testing.T) {
	e := newElection(nil, client.ObjectKey{}, true)
	close(e.term.Load().begun)
	require.ErrorIs(t, e.whileLeading(t.Context(), func(context.Context) error { return io.EOF }), io.EOF)
}
