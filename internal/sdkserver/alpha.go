package sdkserver

import (
	"context"
	"slices"

	"stadion.dev/stadion/gen/go/agones/dev/sdk/alpha"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
)

// alphaSDK serves player tracking.
type alphaSDK struct {
	alpha.UnimplementedSDKServer
	*core
}

func (s alphaSDK) PlayerConnect(ctx context.Context, player *alpha.PlayerID) (*alpha.Bool, error) {
	result, err := s.do(ctx, &healthv1.Change{Kind: &healthv1.Change_ConnectPlayer{ConnectPlayer: player.GetPlayerID()}})
	return &alpha.Bool{Bool: result.Changed}, err
}

func (s alphaSDK) PlayerDisconnect(ctx context.Context, player *alpha.PlayerID) (*alpha.Bool, error) {
	result, err := s.do(ctx, &healthv1.Change{Kind: &healthv1.Change_DisconnectPlayer{DisconnectPlayer: player.GetPlayerID()}})
	return &alpha.Bool{Bool: result.Changed}, err
}

func (s alphaSDK) SetPlayerCapacity(ctx context.Context, capacity *alpha.Count) (*alpha.Empty, error) {
	_, err := s.do(ctx, &healthv1.Change{Kind: &healthv1.Change_SetPlayerCapacity{SetPlayerCapacity: capacity.GetCount()}})
	return &alpha.Empty{}, err
}

func (s alphaSDK) GetPlayerCapacity(ctx context.Context, _ *alpha.Empty) (*alpha.Count, error) {
	server, err := s.Backend.Current(ctx)
	return &alpha.Count{Count: server.GetPlayers().GetCapacity()}, err
}

func (s alphaSDK) GetPlayerCount(ctx context.Context, _ *alpha.Empty) (*alpha.Count, error) {
	server, err := s.Backend.Current(ctx)
	return &alpha.Count{Count: int64(len(server.GetPlayers().GetIds()))}, err
}

func (s alphaSDK) IsPlayerConnected(ctx context.Context, player *alpha.PlayerID) (*alpha.Bool, error) {
	server, err := s.Backend.Current(ctx)
	return &alpha.Bool{Bool: slices.Contains(server.GetPlayers().GetIds(), player.GetPlayerID())}, err
}

func (s alphaSDK) GetConnectedPlayers(ctx context.Context, _ *alpha.Empty) (*alpha.PlayerIDList, error) {
	server, err := s.Backend.Current(ctx)
	return &alpha.PlayerIDList{List: server.GetPlayers().GetIds()}, err
}
