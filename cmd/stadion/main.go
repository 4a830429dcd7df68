// Stadion is the command line of Stadion. Under the name kubectl-stadion it is a kubectl plugin.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"stadion.dev/stadion/cmd/stadion/internal/exit"
	"stadion.dev/stadion/cmd/stadion/internal/term"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends a command that is slow to stop.
	context.AfterFunc(ctx, stop)

	// Errors reach the user as errors. The libraries' own logs would only garble the output.
	klog.SetLogger(logr.Discard())
	ctrllog.SetLogger(logr.Discard())

	root := newRoot(strings.HasPrefix(filepath.Base(os.Args[0]), "kubectl"))
	err := execute(ctx, root)
	code := exit.CodeOf(err)
	if code != exit.OK && code != exit.Interrupted {
		fmt.Fprintln(os.Stderr, "Error:", term.Lines(err.Error()))
	}
	os.Exit(int(code))
}
