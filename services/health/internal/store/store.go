// Package store reads and writes GameServers in the cheapest way that is still guarded.
package store

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"
	"unique"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/services/health/internal/world"
)

const (
	timeout = 15 * time.Second
	// metadataOnly spares the API server from encoding, and us from decoding, an object that we already have.
	metadataOnly = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
)

// Store talks to the API server, past any cache.
type Store struct {
	client rest.Interface
}

// New takes a JSON client for the group agones.dev/v1.
func New(client rest.Interface) *Store { return &Store{client: client} }

func (s *Store) request(verb string, gs *agonesv1.GameServer) *rest.Request {
	return s.client.Verb(verb).Namespace(gs.Namespace).Resource("gameservers").Name(gs.Name).
		SetHeader("Content-Type", runtime.ContentTypeJSON)
}

func send(ctx context.Context, request *rest.Request) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	result := request.Do(ctx)
	if err := result.Error(); err != nil {
		return nil, err
	}
	return result.Raw()
}

// Normalize makes a GameServer as read fit to be held: defaulted, without what is never needed, and sharing its Pod
// template with the others that have the same.
func Normalize(gs *agonesv1.GameServer) *agonesv1.GameServer {
	gs.ManagedFields = nil
	gs.Default()
	gs.Spec.Template.Raw = unique.Make(gs.Spec.Template.Raw).Value()
	return gs
}

// Get returns the server as it is now, or nil if it is gone or another has taken its name.
func (s *Store) Get(ctx context.Context, gs *agonesv1.GameServer) (*agonesv1.GameServer, error) {
	body, err := send(ctx, s.request("GET", gs))
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var fresh agonesv1.GameServer
	if err := json.Unmarshal(body, &fresh); err != nil || fresh.UID != gs.UID {
		return nil, err
	}
	return Normalize(&fresh), nil
}

// Update stores the server if its resourceVersion is current, and sets the new one.
func (s *Store) Update(ctx context.Context, gs *agonesv1.GameServer) error {
	body, err := s.put(ctx, gs, s.request("PUT", gs))
	if err != nil {
		return err
	}
	var reply struct {
		Metadata struct {
			ResourceVersion string `json:"resourceVersion"`
			Generation      int64  `json:"generation"`
		} `json:"metadata"`
	}
	if err := json.Unmarshal(body, &reply); err != nil {
		return fmt.Errorf("read the API server's reply: %w", err)
	}
	gs.ResourceVersion, gs.Generation = reply.Metadata.ResourceVersion, reply.Metadata.Generation
	return nil
}

// TryUpdate asks whether the API server would store the server, without storing it.
func (s *Store) TryUpdate(ctx context.Context, gs *agonesv1.GameServer) error {
	_, err := s.put(ctx, gs, s.request("PUT", gs).Param("dryRun", metav1.DryRunAll))
	return err
}

func (s *Store) put(ctx context.Context, gs *agonesv1.GameServer, request *rest.Request) ([]byte, error) {
	outgoing := *gs
	outgoing.TypeMeta = metav1.TypeMeta{APIVersion: agonesv1.GroupVersion.String(), Kind: "GameServer"}
	if world.SetOf(gs) != "" {
		// One empty entry clears the managed fields, which cost a third of each write. Only a server that a person
		// made needs them, for server-side apply; leaving them out of its write keeps them.
		outgoing.ManagedFields = []metav1.ManagedFieldsEntry{{}}
	}
	body, err := json.Marshal(&outgoing)
	if err != nil {
		return nil, err
	}
	// We send only fields that we know, and looking for others makes the API server decode more slowly.
	return send(ctx, request.Param("fieldValidation", metav1.FieldValidationIgnore).SetHeader("Accept", metadataOnly).Body(body))
}

// Delete deletes the server if it is still this version.
func (s *Store) Delete(ctx context.Context, gs *agonesv1.GameServer) error {
	body, err := json.Marshal(metav1.DeleteOptions{
		Preconditions:     &metav1.Preconditions{UID: &gs.UID, ResourceVersion: &gs.ResourceVersion},
		PropagationPolicy: new(metav1.DeletePropagationBackground),
	})
	if err != nil {
		return err
	}
	_, err = send(ctx, s.request("DELETE", gs).Body(body))
	return ignoreNotFound(err)
}

// IsHeldBack reports whether a finalizer of ours is on the server.
func IsHeldBack(gs *agonesv1.GameServer) bool { return slices.ContainsFunc(gs.Finalizers, isOurs) }

func isOurs(finalizer string) bool {
	return finalizer == names.Finalizer || finalizer == names.LegacyFinalizer
}

// Release takes our finalizers off this version of the server. It patches, so that it also works on a server that
// could not be decoded.
func (s *Store) Release(ctx context.Context, gs *agonesv1.GameServer) error {
	body, err := json.Marshal(map[string]any{"metadata": map[string]any{
		"resourceVersion": gs.ResourceVersion,
		"finalizers":      slices.DeleteFunc(slices.Clone(gs.Finalizers), isOurs),
	}})
	if err != nil {
		return err
	}
	_, err = send(ctx, s.request("PATCH", gs).SetHeader("Content-Type", string(types.MergePatchType)).SetHeader("Accept", metadataOnly).Body(body))
	return ignoreNotFound(err)
}

// IsRefusal reports whether the API server has looked at a write and will not take it, however often it is sent.
func IsRefusal(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsForbidden(err) || apierrors.IsRequestEntityTooLargeError(err)
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
