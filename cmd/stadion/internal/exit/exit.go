// Package exit holds the CLI's exit codes, which scripts rely on.
package exit

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Code is the status that the process ends with.
type Code int

// The exit codes. docs/cli.md lists them too.
const (
	OK Code = 0
	// Failure is any error without a code of its own.
	Failure Code = 1
	// Usage is a bad flag, argument, file or request.
	Usage    Code = 2
	NotFound Code = 3
	// NoCapacity is an allocation that found no server.
	NoCapacity Code = 4
	Timeout    Code = 5
	// Unhealthy is a check that ran and found a problem: doctor's, or a stalled rollout.
	Unhealthy   Code = 6
	Interrupted Code = 130
)

type codedError struct {
	error
	code Code
}

func (e codedError) Unwrap() error { return e.error }

// Errorf makes an error that ends the process with code.
func Errorf(code Code, format string, args ...any) error {
	return codedError{fmt.Errorf(format, args...), code}
}

// CodeOf returns the code that err ends the process with.
func CodeOf(err error) Code {
	if coded, ok := errors.AsType[codedError](err); ok {
		return coded.code
	}
	switch {
	case err == nil:
		return OK
	case errors.Is(err, context.Canceled):
		return Interrupted
	case errors.Is(err, context.DeadlineExceeded):
		return Timeout
	case apierrors.IsNotFound(err):
		return NotFound
	case apierrors.IsInvalid(err), apierrors.IsBadRequest(err):
		return Usage
	}
	return Failure
}
