package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"time"

	"stadion.dev/stadion/sdk"
)

// maxHoard is the most memory that the command OOM takes, so that it is safe where there is no limit to stop it.
const maxHoard = 512 << 20

// obey returns the reply to a text, and whatever must wait until that is sent.
func (g *game) obey(ctx context.Context, text string) (reply string, afterwards func()) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var result string
	var err error
	switch text {
	case "EXIT":
		if err = g.sdk.Shutdown(ctx); err == nil {
			afterwards = func() { g.end(nil) }
		}
	case "QUIT":
		afterwards = func() { g.end(nil) }
	case "CRASH":
		afterwards = func() { g.end(errors.New("crashing, as asked")) }
	case "OOM":
		afterwards = hoard
	case "UNHEALTHY", "HEALTHY":
		g.silent.Store(text == "UNHEALTHY")
	default:
		result, err = g.call(ctx, strings.Fields(text))
	}
	if err != nil {
		return "ERROR: " + err.Error(), nil
	}
	if result != "" {
		return result, nil
	}
	return "ACK: " + text, afterwards
}

// call makes the SDK call that the words ask for, if any, and returns what it read.
func (g *game) call(ctx context.Context, words []string) (string, error) {
	if len(words) == 0 {
		return "", nil
	}
	// A command is known by its name and its number of arguments.
	switch command, args := fmt.Sprintf("%s/%d", words[0], len(words)-1), words[1:]; command {
	case "READY/0":
		return "", g.sdk.Ready(ctx)
	case "ALLOCATE/0":
		return "", g.sdk.Allocate(ctx)
	case "SHUTDOWN/0":
		return "", g.sdk.Shutdown(ctx)
	case "RESERVE/0":
		return "", g.sdk.Reserve(ctx, 0)
	case "RESERVE/1":
		duration, err := time.ParseDuration(args[0])
		if err != nil {
			return "", err
		}
		return "", g.sdk.Reserve(ctx, duration)
	case "LABEL/2":
		return "", g.sdk.SetLabel(ctx, args[0], args[1])
	case "ANNOTATION/2":
		return "", g.sdk.SetAnnotation(ctx, args[0], args[1])
	case "GAMESERVER/0":
		server, err := g.sdk.GameServer(ctx)
		return fmt.Sprintf("GAMESERVER: %s %s", server.GetObjectMeta().GetName(), server.GetStatus().GetState()), err
	case "COUNTER/1":
		return showCounter(g.sdk.Counter(ctx, args[0]))
	case "COUNTER_ADD/2":
		return withNumber(ctx, args, g.sdk.AddToCounter, showCounter)
	case "COUNTER_SET/2":
		return withNumber(ctx, args, g.sdk.SetCounter, showCounter)
	case "COUNTER_CAPACITY/2":
		return withNumber(ctx, args, g.sdk.SetCounterCapacity, showCounter)
	case "LIST/1":
		return showList(g.sdk.List(ctx, args[0]))
	case "LIST_ADD/2":
		return showList(g.sdk.AddToList(ctx, args[0], args[1]))
	case "LIST_REMOVE/2":
		return showList(g.sdk.RemoveFromList(ctx, args[0], args[1]))
	case "LIST_CAPACITY/2":
		return withNumber(ctx, args, g.sdk.SetListCapacity, showList)
	}
	return "", nil
}

// withNumber makes a call whose arguments are a name and a number.
func withNumber[T any](
	ctx context.Context, args []string, call func(context.Context, string, int64) (T, error), show func(T, error) (string, error),
) (string, error) {
	number, err := strconv.ParseInt(args[1], 10, 64)
	if err != nil {
		return "", err
	}
	return show(call(ctx, args[0], number))
}

func showCounter(counter *sdk.Counter, err error) (string, error) {
	return fmt.Sprintf("COUNTER: %d/%d", counter.GetCount(), counter.GetCapacity()), err
}

func showList(list *sdk.List, err error) (string, error) {
	return fmt.Sprintf("LIST: %d/%d %v", len(list.GetValues()), list.GetCapacity(), list.GetValues()), err
}

// hoard takes memory until the container's limit kills the game, and holds it long enough for that to be noticed.
func hoard() {
	memory := make([]byte, maxHoard)
	for i := 0; i < len(memory); i += 4096 {
		memory[i] = 1
	}
	time.Sleep(5 * time.Second)
	runtime.KeepAlive(memory)
}
