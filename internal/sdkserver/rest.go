package sdkserver

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	sdkpb "stadion.dev/stadion/gen/go/agones/dev/sdk"
	"stadion.dev/stadion/gen/go/agones/dev/sdk/alpha"
	"stadion.dev/stadion/gen/go/agones/dev/sdk/beta"
)

// Agones' JSON: replies have the proto's own field names and every zero value, and unknown keys are ignored.
var (
	jsonOut = protojson.MarshalOptions{UseProtoNames: true, EmitUnpopulated: true}
	jsonIn  = protojson.UnmarshalOptions{DiscardUnknown: true}
)

// route leads to a unary gRPC method. A parameter in its path is named as the request's field that it sets.
type route struct{ verb, path, method string }

var (
	stableRoutes = []route{
		{http.MethodPost, "/ready", "Ready"},
		{http.MethodPost, "/allocate", "Allocate"},
		{http.MethodPost, "/shutdown", "Shutdown"},
		{http.MethodPost, "/reserve", "Reserve"},
		{http.MethodGet, "/gameserver", "GetGameServer"},
		{http.MethodPut, "/metadata/label", "SetLabel"},
		{http.MethodPut, "/metadata/annotation", "SetAnnotation"},
	}
	betaRoutes = []route{
		{http.MethodGet, "/v1beta1/counters/{name}", "GetCounter"},
		{http.MethodPatch, "/v1beta1/counters/{counterUpdateRequest.name}", "UpdateCounter"},
		{http.MethodGet, "/v1beta1/lists/{name}", "GetList"},
		{http.MethodPatch, "/v1beta1/lists/{list.name}", "UpdateList"},
		{http.MethodPost, "/v1beta1/lists/{name}:addValue", "AddListValue"},
		{http.MethodPost, "/v1beta1/lists/{name}:removeValue", "RemoveListValue"},
	}
	alphaRoutes = []route{
		{http.MethodPost, "/alpha/player/connect", "PlayerConnect"},
		{http.MethodPost, "/alpha/player/disconnect", "PlayerDisconnect"},
		{http.MethodPut, "/alpha/player/capacity", "SetPlayerCapacity"},
		{http.MethodGet, "/alpha/player/capacity", "GetPlayerCapacity"},
		{http.MethodGet, "/alpha/player/count", "GetPlayerCount"},
		{http.MethodGet, "/alpha/player/connected/{playerID}", "IsPlayerConnected"},
		{http.MethodGet, "/alpha/player/connected", "GetConnectedPlayers"},
	}
)

// newREST calls the gRPC services in this process. A generated gateway cannot stream without dialling them, and that
// second connection would cost every sidecar memory.
func newREST(core *core) (http.Handler, error) {
	mux := runtime.NewServeMux(runtime.WithMarshalerOption(runtime.MIMEWildcard, &runtime.JSONPb{MarshalOptions: jsonOut}))
	errs := []error{
		core.addRoutes(mux, &sdkpb.SDK_ServiceDesc, stableSDK{core: core}, stableRoutes),
		core.addRoutes(mux, &beta.SDK_ServiceDesc, betaSDK{core: core}, betaRoutes),
		core.addRoutes(mux, &alpha.SDK_ServiceDesc, alphaSDK{core: core}, alphaRoutes),
		mux.HandlePath(http.MethodPost, "/health", core.servePings),
		mux.HandlePath(http.MethodGet, "/watch/gameserver", core.serveWatch),
	}
	for path, handler := range core.Handlers {
		errs = append(errs, mux.HandlePath(http.MethodPost, path, func(w http.ResponseWriter, r *http.Request, _ map[string]string) {
			handler(w, r)
		}))
	}
	return mux, errors.Join(errs...)
}

func (c *core) addRoutes(mux *runtime.ServeMux, description *grpc.ServiceDesc, service any, routes []route) error {
	for _, route := range routes {
		at := slices.IndexFunc(description.Methods, func(m grpc.MethodDesc) bool { return m.MethodName == route.method })
		call := description.Methods[at].Handler
		err := mux.HandlePath(route.verb, route.path, func(w http.ResponseWriter, r *http.Request, parameters map[string]string) {
			reply, err := call(service, r.Context(), func(request any) error {
				return decode(request.(proto.Message), r, route.verb != http.MethodGet, parameters)
			}, c.observe)
			message, _ := reply.(proto.Message)
			Reply(w, message, err)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// decode fills a request from the body, if the route has one, and then from the path.
func decode(request proto.Message, r *http.Request, hasBody bool, parameters map[string]string) error {
	if hasBody {
		body, err := ReadBody(r)
		if err != nil {
			return err
		}
		if err := decodeBody(request, body, r); err != nil {
			return status.Errorf(codes.InvalidArgument, "invalid body: %s", strings.ToValidUTF8(err.Error(), "?"))
		}
	}
	for field, value := range parameters {
		if !utf8.ValidString(value) {
			return status.Errorf(codes.InvalidArgument, "%s in the path is not UTF-8", field)
		}
		if err := runtime.PopulateFieldFromPath(request, field, value); err != nil {
			return status.Error(codes.InvalidArgument, err.Error())
		}
	}
	return nil
}

func decodeBody(request proto.Message, body []byte, r *http.Request) (err error) {
	switch request := request.(type) {
	case *beta.UpdateCounterRequest:
		request.CounterUpdateRequest = &beta.CounterUpdateRequest{}
		return jsonIn.Unmarshal(body, request.CounterUpdateRequest)
	case *beta.UpdateListRequest:
		request.List = &beta.List{}
		if paths := cmp.Or(r.URL.Query().Get("update_mask"), r.URL.Query().Get("updateMask")); paths != "" {
			request.UpdateMask = &fieldmaskpb.FieldMask{Paths: strings.Split(paths, ",")}
		} else if request.UpdateMask, err = runtime.FieldMaskFromRequestBody(bytes.NewReader(body), request.List); err != nil {
			return err
		} else if len(request.UpdateMask.GetPaths()) == 0 {
			request.UpdateMask = nil // Only over gRPC does a mask without paths mean the capacity.
		}
		return jsonIn.Unmarshal(body, request.List)
	default:
		return jsonIn.Unmarshal(body, request)
	}
}

// ReadBody returns a request's JSON, in which nothing counts as an empty object. Its errors are gRPC statuses.
func ReadBody(r *http.Request) ([]byte, error) {
	body, err := io.ReadAll(io.LimitReader(r.Body, MaxRequestBytes+1))
	switch {
	case err != nil:
		return nil, status.Errorf(codes.InvalidArgument, "reading the body: %v", err)
	case len(body) > MaxRequestBytes:
		return nil, errTooLarge
	}
	if body = bytes.TrimFunc(body, func(r rune) bool { return isStray(r) || unicode.IsSpace(r) }); len(body) == 0 {
		return []byte("{}"), nil
	}
	return body, nil
}

var errTooLarge = status.Errorf(codes.ResourceExhausted, "the body is larger than the limit of %d bytes", MaxRequestBytes)

// isStray reports whether engines put a character around their JSON: those written in C send the end of their string
// along, and .NET likes to begin with a byte order mark.
func isStray(r rune) bool { return r == 0 || r == '\ufeff' }

// Reply writes a message, or else the error, in the SDK's JSON.
func Reply(w http.ResponseWriter, message proto.Message, err error) {
	code := http.StatusOK
	if err != nil {
		message, code = status.Convert(err).Proto(), runtime.HTTPStatusFromCode(status.Code(err))
	}
	body, err := jsonOut.Marshal(message)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_, _ = w.Write(body) // A caller that has gone needs no reply.
}
