package stored

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
)

// ledger is a stored format: fields may be added, never renamed. It is terse because every byte is paid for on each
// write, by the API server and by each watcher.
type ledger struct {
	// Of is the start of the server's uid.
	Of          string    `json:"of"`
	Epoch       uint64    `json:"epoch,omitempty"`
	Sequence    uint64    `json:"seq,omitempty"`
	Refused     []uint64  `json:"refused,omitempty"`
	ReadyAt     time.Time `json:"readyAt,omitzero"`
	Exits       int32     `json:"exits,omitempty"`
	Allocations uint64    `json:"allocations,omitempty"`
	Released    uint64    `json:"released,omitempty"`
	// IDs are the last receipts, separated by spaces: ID, or ID:DIGEST:UNIX-SECONDS for a request with a key.
	IDs string `json:"ids,omitempty"`
}

func shortUID(uid string) string { return uid[:min(len(uid), 8)] }

func encodeLedger(l *healthv1.Ledger, uid string) string {
	out := ledger{
		Of: shortUID(uid), Epoch: l.GetEpoch(), Sequence: l.GetSequence(), Refused: l.GetRefused(),
		Exits: l.GetExitsBeforeReady(), Allocations: l.GetAllocations(), Released: l.GetReleased(),
		IDs: strings.Join(mapSlice(l.GetReceipts(), encodeReceipt), " "),
	}
	if l.GetReadyAt() != nil {
		out.ReadyAt = l.ReadyAt.AsTime().Truncate(time.Millisecond)
	}
	return encode(out)
}

func encodeReceipt(r *healthv1.Receipt) string {
	if r.Digest == "" {
		return r.Id
	}
	return r.Id + ":" + r.Digest + ":" + strconv.FormatInt(r.At.GetSeconds(), 10)
}

func decodeLedger(text, uid string) (*healthv1.Ledger, bool) {
	var in ledger
	if text == "" || json.Unmarshal([]byte(text), &in) != nil || in.Of != shortUID(uid) {
		return nil, false
	}
	// A sidecar's epoch is a time, or one more than the last. After an edit to near the top, none could be higher.
	if in.Epoch > math.MaxInt64 {
		in.Epoch = 0
	}
	ids := strings.Fields(in.IDs)
	l := &healthv1.Ledger{
		Epoch: in.Epoch, Sequence: in.Sequence, Refused: in.Refused, ExitsBeforeReady: in.Exits,
		Allocations: max(in.Allocations, uint64(len(ids))), Released: in.Released,
		Receipts: mapSlice(ids, decodeReceipt),
	}
	for i, receipt := range l.Receipts {
		receipt.Number = l.Allocations - uint64(len(ids)-1-i)
	}
	if readyAt := timestamppb.New(in.ReadyAt); !in.ReadyAt.IsZero() && readyAt.IsValid() {
		l.ReadyAt = readyAt
	}
	return l, true
}

func decodeReceipt(text string) *healthv1.Receipt {
	id, rest, _ := strings.Cut(text, ":")
	digest, at, _ := strings.Cut(rest, ":")
	if digest == "" {
		return &healthv1.Receipt{Id: id}
	}
	seconds, _ := strconv.ParseInt(at, 10, 64)
	return &healthv1.Receipt{Id: id, Digest: digest, At: &timestamppb.Timestamp{Seconds: seconds}}
}
