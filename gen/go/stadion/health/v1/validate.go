// Package healthv1 is the health service's internal protocol. Only this file is written by hand.
package healthv1

import (
	"errors"
	"strings"
)

// The validation interceptor calls these methods.

// Validate checks what the state machine takes for granted.
func (r *AllocateRequest) Validate() error {
	if id := r.GetAllocation().GetId(); id == "" || !isToken(id) {
		return errors.New("allocation.id must be 1 to 32 characters of URL-safe base64")
	}
	if !isToken(r.GetAllocation().GetDigest()) {
		return errors.New("allocation.digest must be at most 32 characters of URL-safe base64")
	}
	return namesServer(r)
}

// Validate checks that the retirement has a cause.
func (r *RetireRequest) Validate() error {
	if r.GetCause() == "" || !isToken(r.GetCause()) {
		return errors.New("cause must be one word")
	}
	return namesServer(r)
}

// Validate checks that a server is named.
func (r *MarkRequest) Validate() error { return namesServer(r) }

func namesServer(r interface {
	GetNamespace() string
	GetName() string
	GetUid() string
}) error {
	if r.GetNamespace() == "" || r.GetName() == "" || r.GetUid() == "" {
		return errors.New("namespace, name and uid are required")
	}
	return nil
}

func isToken(text string) bool {
	return len(text) <= 32 && strings.Trim(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_") == ""
}
