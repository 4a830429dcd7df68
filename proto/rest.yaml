# The REST routes, from which the OpenAPI documents are made. A test holds them against a running sidecar and allocator.
type: google.api.Service
config_version: 3
http:
  rules:
    - {selector: allocation.AllocationService.Allocate, post: "/gameserverallocation", body: "*"}

    - {selector: agones.dev.sdk.SDK.Ready, post: "/ready", body: "*"}
    - {selector: agones.dev.sdk.SDK.Allocate, post: "/allocate", body: "*"}
    - {selector: agones.dev.sdk.SDK.Shutdown, post: "/shutdown", body: "*"}
    - {selector: agones.dev.sdk.SDK.Health, post: "/health", body: "*"}
    - {selector: agones.dev.sdk.SDK.Reserve, post: "/reserve", body: "*"}
    - {selector: agones.dev.sdk.SDK.GetGameServer, get: "/gameserver"}
    - {selector: agones.dev.sdk.SDK.WatchGameServer, get: "/watch/gameserver"}
    - {selector: agones.dev.sdk.SDK.SetLabel, put: "/metadata/label", body: "*"}
    - {selector: agones.dev.sdk.SDK.SetAnnotation, put: "/metadata/annotation", body: "*"}

    - {selector: agones.dev.sdk.beta.SDK.GetCounter, get: "/v1beta1/counters/{name}"}
    - {selector: agones.dev.sdk.beta.SDK.UpdateCounter, patch: "/v1beta1/counters/{counterUpdateRequest.name}", body: "counterUpdateRequest"}
    - {selector: agones.dev.sdk.beta.SDK.GetList, get: "/v1beta1/lists/{name}"}
    - {selector: agones.dev.sdk.beta.SDK.UpdateList, patch: "/v1beta1/lists/{list.name}", body: "list"}
    - {selector: agones.dev.sdk.beta.SDK.AddListValue, post: "/v1beta1/lists/{name}:addValue", body: "*"}
    - {selector: agones.dev.sdk.beta.SDK.RemoveListValue, post: "/v1beta1/lists/{name}:removeValue", body: "*"}

    - {selector: agones.dev.sdk.alpha.SDK.PlayerConnect, post: "/alpha/player/connect", body: "*"}
    - {selector: agones.dev.sdk.alpha.SDK.PlayerDisconnect, post: "/alpha/player/disconnect", body: "*"}
    - {selector: agones.dev.sdk.alpha.SDK.SetPlayerCapacity, put: "/alpha/player/capacity", body: "*"}
    - {selector: agones.dev.sdk.alpha.SDK.GetPlayerCapacity, get: "/alpha/player/capacity"}
    - {selector: agones.dev.sdk.alpha.SDK.GetPlayerCount, get: "/alpha/player/count"}
    - {selector: agones.dev.sdk.alpha.SDK.IsPlayerConnected, get: "/alpha/player/connected/{playerID}"}
    - {selector: agones.dev.sdk.alpha.SDK.GetConnectedPlayers, get: "/alpha/player/connected"}
