# What the OpenAPI documents say of themselves.
openapiOptions:
  file:
    - file: allocation/allocation.proto
      option:
        info: {title: "Stadion allocation API", version: v1}
        schemes: [HTTPS, HTTP]
    - file: agones/dev/sdk/sdk.proto
      option:
        info: {title: "Stadion SDK", version: v1}
        host: localhost:9358
        schemes: [HTTP]
    - file: agones/dev/sdk/beta/beta.proto
      option:
        info: {title: "Stadion SDK, counters and lists", version: v1beta1}
        host: localhost:9358
        schemes: [HTTP]
    - file: agones/dev/sdk/alpha/alpha.proto
      option:
        info: {title: "Stadion SDK, player tracking", version: alpha}
        host: localhost:9358
        schemes: [HTTP]
