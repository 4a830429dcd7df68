version: v2
modules:
  - path: proto
lint:
  use: [STANDARD]
  ignore_only:
    # Agones fixed these names, and its clients depend on them.
    ENUM_VALUE_PREFIX: &agones [proto/agones, proto/allocation]
    ENUM_VALUE_UPPER_SNAKE_CASE: *agones
    ENUM_NO_ALLOW_ALIAS: *agones
    ENUM_ZERO_VALUE_SUFFIX: *agones
    FIELD_LOWER_SNAKE_CASE: *agones
    PACKAGE_VERSION_SUFFIX: *agones
    RPC_REQUEST_RESPONSE_UNIQUE: *agones
    RPC_REQUEST_STANDARD_NAME: *agones
    RPC_RESPONSE_STANDARD_NAME: *agones
    SERVICE_SUFFIX: *agones
breaking:
  use: [WIRE_JSON]
