package core

import (
	"errors"
	"fmt"
)

// Code names a kind of error. Clients may rely on it; messages are for people.
type Code string

// Codes of a refused request.
const (
	CodeInvalid         Code = "invalid"
	CodeInvalidPlan     Code = "invalid_plan"
	CodeUnauthenticated Code = "unauthenticated"
	CodeForbidden       Code = "forbidden"
	CodeNotFound        Code = "not_found"
	CodeConflict        Code = "conflict"
	CodeTooLarge        Code = "too_large"
	CodeQuota           Code = "quota_exceeded"
	CodeOverloaded      Code = "overloaded"
	CodeUnavailable     Code = "unavailable"
	CodeInternal        Code = "internal"
)

// Codes of a task that did not succeed.
const (
	CodeDenied           Code = "denied"
	CodeNoApprover       Code = "no_approver"
	CodeRejected         Code = "rejected"
	CodeExpired          Code = "expired"
	CodeCancelled        Code = "cancelled"
	CodeTerminated       Code = "terminated"
	CodeStepFailed       Code = "step_failed"
	CodeNoModel          Code = "no_model"
	CodeModelUnavailable Code = "model_unavailable"
	CodeModelFailed      Code = "model_failed"
	CodeTooManyRounds    Code = "too_many_rounds"
)

// Error is a failure whose message is safe to show to the caller.
type Error struct {
	Code      Code   `json:"code"`
	Message   string `json:"message"`
	Retryable bool   `json:"retryable" doc:"Whether trying again may help."`
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an Error that is not retryable.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Overloaded refuses a request that nothing is wrong with but its timing.
func Overloaded(format string, args ...any) *Error {
	return &Error{Code: CodeOverloaded, Message: fmt.Sprintf(format, args...) + "; try again shortly", Retryable: true}
}

// Unavailable says that something which the request needs is down for now.
func Unavailable(format string, args ...any) *Error {
	return &Error{Code: CodeUnavailable, Message: fmt.Sprintf(format, args...), Retryable: true}
}

// CodeOf returns the code of the Error in err's chain, or CodeInternal.
func CodeOf(err error) Code {
	if known, ok := errors.AsType[*Error](err); ok {
		return known.Code
	}
	return CodeInternal
}
