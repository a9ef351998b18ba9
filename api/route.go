package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humaecho"
	"github.com/labstack/echo/v4"

	"countersign/internal/core"
	"countersign/internal/store"
)

func operation(method, path, id, summary string) huma.Operation {
	return huma.Operation{Method: method, Path: path, OperationID: id, Summary: summary, MaxBodyBytes: maxBody, BodyReadTimeout: bodyTimeout}
}

func creation(path, id, summary string) huma.Operation {
	op := operation(http.MethodPost, path, id, summary)
	op.DefaultStatus = http.StatusCreated
	return op
}

type reply[Body any] struct{ Body Body }

// route registers a handler that gets the authenticated caller and returns a JSON body.
func route[In, Body any](s *server, op huma.Operation, handle func(context.Context, core.Principal, *In) (Body, error)) {
	huma.Register(s.api, op, func(ctx context.Context, in *In) (*reply[Body], error) {
		body, err := handle(ctx, callerOf(ctx), in)
		if err != nil {
			return nil, s.failure(ctx, op.OperationID, err)
		}
		return &reply[Body]{body}, nil
	})
}

// produces documents a reply that is not made from a Go type.
func produces(op huma.Operation, mediaType, schemaType, description string) huma.Operation {
	op.Responses = map[string]*huma.Response{"200": {
		Description: description, Content: map[string]*huma.MediaType{mediaType: {Schema: &huma.Schema{Type: schemaType}}},
	}}
	return op
}

// streamRoute registers a handler that either refuses, or returns the function that writes its reply.
func streamRoute[In any](s *server, op huma.Operation, open func(context.Context, core.Principal, *In) (func(*echo.Response), error)) {
	huma.Register(s.api, op, func(ctx context.Context, in *In) (*huma.StreamResponse, error) {
		write, err := open(ctx, callerOf(ctx), in)
		if err != nil {
			return nil, s.failure(ctx, op.OperationID, err)
		}
		return &huma.StreamResponse{Body: func(stream huma.Context) { write(humaecho.UnwrapV4(stream).Response()) }}, nil
	})
}

// downloadTimeout frees what a download holds when its reader has stopped reading.
const downloadTimeout = 30 * time.Minute

func beginDownload(response *echo.Response, mediaType string) {
	response.Header().Set(echo.HeaderContentType, mediaType)
	_ = http.NewResponseController(response).SetWriteDeadline(time.Now().Add(downloadTimeout))
}

// Paged is the query of every list.
type Paged struct {
	Limit  int    `query:"limit" default:"100" minimum:"1" maximum:"1000"`
	Cursor string `query:"cursor" maxLength:"512" doc:"The next of the previous page."`
}

func (p Paged) paging() store.Paging { return store.Paging{Limit: p.Limit, Cursor: p.Cursor} }

// ByID names one task, request or user.
type ByID struct {
	ID string `path:"id" maxLength:"128"`
}

type pagedByID struct {
	ByID
	Paged
}

// ByName names one tool or skill.
type ByName struct {
	Name string `path:"name" maxLength:"300"`
}
