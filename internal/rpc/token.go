package rpc

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"
)

// rereadAfter is far shorter than the overlap between a projected token and its successor.
const rereadAfter = time.Second

// TokenFile sends the token in a file with each call, and follows the file as the kubelet renews it.
func TokenFile(path string) credentials.PerRPCCredentials { return &tokenFile{path: path} }

type tokenFile struct {
	path string

	mu     sync.Mutex
	header map[string]string
	readAt time.Time
}

func (t *tokenFile) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.header != nil && time.Since(t.readAt) < rereadAfter {
		return t.header, nil
	}
	t.readAt = time.Now()
	token, err := readToken(t.path)
	switch {
	case err == nil:
		t.header = map[string]string{"authorization": "Bearer " + token}
	case t.header == nil:
		return nil, status.Errorf(codes.Unavailable, "reading the token: %v", err)
	}
	return t.header, nil
}

func (*tokenFile) RequireTransportSecurity() bool { return true }

func readToken(path string) (string, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	token := strings.TrimSpace(strings.TrimPrefix(string(content), "\ufeff"))
	if token == "" {
		return "", fmt.Errorf("%s is empty", path)
	}
	return token, nil
}
