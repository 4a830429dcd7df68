package main

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/spf13/pflag"

	"stadion.dev/stadion/internal/sdkserver"
)

type options struct {
	address            string
	grpcPort, httpPort int
	await, version     bool
	logLevel           string
	delaySeconds       uint32

	local          bool
	file           string
	timeoutSeconds uint32
	test           []string
	sdkName        string
}

// variables are the flags that can also be set by a variable of the same name in capitals, as in Agones.
var variables = []string{"address", "grpc-port", "http-port", "log-level", "delay", "local", "file", "timeout", "test", "sdk-name"}

// ignoredFlags have no meaning here. They are accepted so that a script written for Agones still starts.
var ignoredFlags = []string{"health-port", "feature-gates", "gameserver-name", "pod-namespace", "request-rate-limit", "graceful-termination"}

func parseOptions(args []string, getenv func(string) string) (options, error) {
	var o options
	flags := pflag.NewFlagSet("stadion-sidecar", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.BoolVar(&o.local, "local", false, "keep the server in memory, with no cluster")
	flags.StringVarP(&o.file, "file", "f", "", "a GameServer or Fleet manifest for --local; read again when it changes")
	flags.StringVar(&o.address, "address", "localhost", "the address to listen on")
	flags.IntVar(&o.grpcPort, "grpc-port", sdkserver.DefaultGRPCPort, "the port of the gRPC SDK")
	flags.IntVar(&o.httpPort, "http-port", sdkserver.DefaultHTTPPort, "the port of the REST SDK")
	flags.StringVar(&o.logLevel, "log-level", "info", "debug, info, warn or error")
	flags.Uint32Var(&o.delaySeconds, "delay", 0, "seconds to wait before listening")
	flags.Uint32Var(&o.timeoutSeconds, "timeout", 0, "seconds until --local or --test exits; 0 is never")
	flags.StringSliceVar(&o.test, "test", nil, "run in memory, and exit with 1 unless exactly these calls were made")
	flags.StringVar(&o.sdkName, "sdk-name", "", "a tag for the log of --test")
	flags.BoolVar(&o.await, "await", false, "wait until another sidecar listens on both ports, then exit")
	flags.BoolVar(&o.version, "version", false, "print the version")
	kubeconfig := flags.String("kubeconfig", "", "")
	flags.Lookup("kubeconfig").Hidden = true
	for _, name := range ignoredFlags {
		flags.String(name, "", "")
		flags.Lookup(name).Hidden = true
	}
	flags.Lookup("graceful-termination").NoOptDefVal = "true"

	if err := flags.Parse(args); err != nil {
		return o, err
	}
	for _, name := range variables {
		variable := strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
		if value := getenv(variable); value != "" && !flags.Changed(name) {
			if err := flags.Set(name, value); err != nil {
				return o, fmt.Errorf("variable %s: %w", variable, err)
			}
		}
	}

	switch {
	case flags.NArg() > 0:
		return o, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case *kubeconfig != "" && !o.local:
		return o, errors.New(`the sidecar has no Kubernetes client: to serve a dev-address server, run "stadion sdk NAME"`)
	case flags.Changed("file") && !o.inMemory():
		return o, errors.New("--file needs --local")
	}
	if o.local {
		o.test = nil
	}
	_, err := parseLevel(o.logLevel)
	return o, err
}

func (o options) inMemory() bool { return o.local || len(o.test) > 0 }

// parseLevel also takes the names that a GameServer's sdkServer.logLevel may have.
func parseLevel(name string) (level slog.Level, err error) {
	switch strings.ToLower(name) {
	case "trace":
		return slog.LevelDebug, nil
	case "warning":
		return slog.LevelWarn, nil
	}
	if level.UnmarshalText([]byte(name)) != nil {
		return level, fmt.Errorf("the log level %q is not one of debug, info, warn and error", name)
	}
	return level, nil
}
