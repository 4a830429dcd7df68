package sdk

import (
	"context"

	"google.golang.org/protobuf/types/known/fieldmaskpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"stadion.dev/stadion/gen/go/agones/dev/sdk/alpha"
	"stadion.dev/stadion/gen/go/agones/dev/sdk/beta"
)

type (
	// Counter is a number between 0 and its capacity.
	Counter = beta.Counter
	// List is an ordered set of values.
	List = beta.List
)

// Counter reads a counter, with the changes that are not stored yet.
func (c *Client) Counter(ctx context.Context, name string) (*Counter, error) {
	return c.beta.GetCounter(ctx, &beta.GetCounterRequest{Name: name})
}

// AddToCounter adds a difference, which may be negative. A result out of range is refused.
func (c *Client) AddToCounter(ctx context.Context, name string, difference int64) (*Counter, error) {
	return c.updateCounter(ctx, &beta.CounterUpdateRequest{Name: name, CountDiff: difference})
}

// SetCounter sets the count.
func (c *Client) SetCounter(ctx context.Context, name string, count int64) (*Counter, error) {
	return c.updateCounter(ctx, &beta.CounterUpdateRequest{Name: name, Count: wrapperspb.Int64(count)})
}

// SetCounterCapacity sets the capacity, and cuts the count to it.
func (c *Client) SetCounterCapacity(ctx context.Context, name string, capacity int64) (*Counter, error) {
	return c.updateCounter(ctx, &beta.CounterUpdateRequest{Name: name, Capacity: wrapperspb.Int64(capacity)})
}

func (c *Client) updateCounter(ctx context.Context, update *beta.CounterUpdateRequest) (*Counter, error) {
	return c.beta.UpdateCounter(ctx, &beta.UpdateCounterRequest{CounterUpdateRequest: update})
}

// List reads a list, with the changes that are not stored yet.
func (c *Client) List(ctx context.Context, name string) (*List, error) {
	return c.beta.GetList(ctx, &beta.GetListRequest{Name: name})
}

// AddToList appends a value. It is refused if the list is full or holds it already.
func (c *Client) AddToList(ctx context.Context, name, value string) (*List, error) {
	return c.beta.AddListValue(ctx, &beta.AddListValueRequest{Name: name, Value: value})
}

// RemoveFromList removes a value. It is refused if the list does not hold it.
func (c *Client) RemoveFromList(ctx context.Context, name, value string) (*List, error) {
	return c.beta.RemoveListValue(ctx, &beta.RemoveListValueRequest{Name: name, Value: value})
}

// SetListCapacity sets the capacity, and cuts any excess from the tail.
func (c *Client) SetListCapacity(ctx context.Context, name string, capacity int64) (*List, error) {
	return c.beta.UpdateList(ctx, &beta.UpdateListRequest{
		List:       &beta.List{Name: name, Capacity: capacity},
		UpdateMask: &fieldmaskpb.FieldMask{Paths: []string{"capacity"}},
	})
}

// Players returns the client of Agones' alpha player tracking. A list does the same, and allocations can use it.
func (c *Client) Players() alpha.SDKClient { return c.alpha }
