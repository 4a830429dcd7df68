package main

import (
	"context"
	"crypto/rand"
	"path"
	"time"

	"stadion.dev/stadion/internal/sdkserver"
	"stadion.dev/stadion/services/sidecar/internal/local"
)

// runLocal serves a server that is kept in memory. Pings are not judged: a game stopped in a debugger sends none.
func runLocal(ctx context.Context, o options, logs logs) error {
	if o.timeoutSeconds > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(o.timeoutSeconds)*time.Second)
		defer cancel()
	}
	if o.sdkName != "" {
		logs.Logger = logs.With("sdk", o.sdkName)
	}
	started := time.Now()
	read := func() (local.Manifest, error) {
		if o.file == "" {
			return local.Manifest{Server: local.BuiltIn(started)}, nil
		}
		manifest, err := local.ReadManifest(o.file, started)
		logs.setLevel(manifest.LogLevel)
		return manifest, err
	}

	file := local.WatchFile(o.file)
	first, err := read()
	if err != nil {
		return err
	}
	if len(o.test) > 0 {
		first.Server.Uid = rand.Text()
	}
	feed := sdkserver.NewFeed()
	backend := local.New(first.Server, feed, logs.Logger)
	if o.file != "" {
		go file.OnChange(ctx, func() {
			manifest, err := read()
			if err != nil {
				logs.Warn("The file was not loaded again, so the server stays as it is", "error", err)
				return
			}
			backend.Replace(manifest.Server)
			logs.Info("Loaded the file again", "file", o.file)
		})
	}

	checklist := local.NewChecklist(o.test, first.Server)
	err = serve(ctx, o, sdkserver.Config{Backend: backend, Feed: feed, Handlers: backend.Handlers(), OnCall: func(method string, request any) {
		logs.Info("The game called " + path.Base(method))
		checklist.Record(method, request)
	}}, logs.Logger)
	if err != nil || len(o.test) == 0 {
		return err
	}
	return checklist.Check()
}
