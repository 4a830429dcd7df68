---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
  name: gameservers.agones.dev
spec:
  group: agones.dev
  names:
    kind: GameServer
    listKind: GameServerList
    plural: gameservers
    shortNames:
    - gs
    singular: gameserver
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.state
      name: State
      type: string
    - jsonPath: .status.address
      name: Address
      type: string
    - jsonPath: .status.ports[0].port
      name: Port
      type: string
    - jsonPath: .status.nodeName
      name: Node
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: GameServer is one game server process, with its Pod, its ports
          and its state.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: GameServerSpec describes a server to run.
            properties:
              container:
                description: Container names the container that runs the game. It
                  is needed only if there are several.
                maxLength: 63
                type: string
              counters:
                additionalProperties:
                  description: CounterStatus is a number with an upper bound.
                  properties:
                    capacity:
                      default: 1000
                      format: int64
                      minimum: 0
                      type: integer
                    count:
                      default: 0
                      format: int64
                      minimum: 0
                      type: integer
                  type: object
                description: Counters declares the server's counters and their first
                  values. The live values are in the status.
                maxProperties: 1000
                nullable: true
                type: object
              eviction:
                description: Eviction says who may evict the server's Pod.
                properties:
                  safe:
                    description: Safe is Never (the default), OnUpgrade (a drain may)
                      or Always (the cluster autoscaler may too).
                    enum:
                    - Always
                    - OnUpgrade
                    - Never
                    type: string
                type: object
              health:
                description: Health says how often the game must send health pings.
                properties:
                  disabled:
                    description: Disabled turns the pings off. A crash is still noticed.
                    type: boolean
                  failureThreshold:
                    description: FailureThreshold is how many periods without a ping
                      make the server Unhealthy. The default is 3.
                    format: int32
                    minimum: 1
                    type: integer
                  initialDelaySeconds:
                    description: InitialDelaySeconds is how long after its start the
                      game need not ping. The default is 5.
                    format: int32
                    minimum: 0
                    type: integer
                  periodSeconds:
                    description: PeriodSeconds is the longest time between two pings.
                      The default is 5.
                    format: int32
                    minimum: 0
                    type: integer
                type: object
              immutableReplicas:
                default: 1
                description: ImmutableReplicas is always 1. It lets a disruption budget
                  cover the server's Pod.
                format: int32
                maximum: 1
                minimum: 1
                type: integer
              lists:
                additionalProperties:
                  description: ListStatus is a set of strings with an upper bound
                    on its size.
                  properties:
                    capacity:
                      default: 1000
                      format: int64
                      maximum: 1000
                      minimum: 0
                      type: integer
                    values:
                      default: []
                      items:
                        type: string
                      maxItems: 1000
                      type: array
                  type: object
                description: Lists declares the server's lists and their first values.
                  The live values are in the status.
                maxProperties: 1000
                nullable: true
                type: object
              players:
                description: PlayersSpec configures player tracking.
                nullable: true
                properties:
                  initialCapacity:
                    format: int64
                    minimum: 0
                    type: integer
                type: object
              ports:
                description: Ports are the ports that players connect to.
                items:
                  description: GameServerPort is a port that players connect to.
                  properties:
                    container:
                      description: Container names the container that listens, if
                        it is not the game's.
                      type: string
                    containerPort:
                      format: int32
                      maximum: 65535
                      minimum: 1
                      type: integer
                    hostPort:
                      format: int32
                      maximum: 65535
                      minimum: 1
                      type: integer
                    name:
                      type: string
                    portPolicy:
                      description: |-
                        PortPolicy says who chooses the host port: Stadion (Dynamic, the default; or Passthrough, where the game listens
                        on the same number), you (Static), or nobody, for there is none (None).
                      enum:
                      - Dynamic
                      - Static
                      - Passthrough
                      - None
                      type: string
                    protocol:
                      description: Protocol is UDP (the default), TCP, or TCPUDP for
                        both on one number.
                      enum:
                      - UDP
                      - TCP
                      - TCPUDP
                      type: string
                    range:
                      description: Range names the port range that a Dynamic or Passthrough
                        port is picked from.
                      type: string
                  type: object
                nullable: true
                type: array
              scheduling:
                description: Scheduling is Packed (the default), to fill few nodes,
                  or Distributed, to spread over many.
                enum:
                - Packed
                - Distributed
                type: string
              sdkServer:
                description: SDKServer configures the sidecar that serves the SDK
                  to the game.
                properties:
                  grpcPort:
                    description: GRPCPort is 9357 by default.
                    format: int32
                    maximum: 65535
                    minimum: 1
                    type: integer
                  httpPort:
                    description: HTTPPort is 9358 by default.
                    format: int32
                    maximum: 65535
                    minimum: 1
                    type: integer
                  logLevel:
                    enum:
                    - Error
                    - Info
                    - Debug
                    - Trace
                    type: string
                type: object
              template:
                description: Template describes the server's Pod.
                type: object
                x-kubernetes-map-type: atomic
                x-kubernetes-preserve-unknown-fields: true
            required:
            - template
            type: object
          status:
            description: |-
              GameServerStatus is what is true of a server now. It is not a subresource, so that one write can change the state,
              labels and counters together.
            properties:
              address:
                description: Address is the best address of the server's node.
                type: string
              addresses:
                description: Addresses are all those of the node, then those of the
                  Pod.
                items:
                  description: NodeAddress contains information for the node's address.
                  properties:
                    address:
                      description: The node address.
                      type: string
                    type:
                      description: Node address type, one of Hostname, ExternalIP
                        or InternalIP.
                      type: string
                  required:
                  - address
                  - type
                  type: object
                nullable: true
                type: array
              counters:
                additionalProperties:
                  description: CounterStatus is a number with an upper bound.
                  properties:
                    capacity:
                      default: 1000
                      format: int64
                      minimum: 0
                      type: integer
                    count:
                      default: 0
                      format: int64
                      minimum: 0
                      type: integer
                  type: object
                maxProperties: 1000
                nullable: true
                type: object
              eviction:
                description: Eviction says who may evict the server's Pod.
                properties:
                  safe:
                    description: Safe is Never (the default), OnUpgrade (a drain may)
                      or Always (the cluster autoscaler may too).
                    enum:
                    - Always
                    - OnUpgrade
                    - Never
                    type: string
                type: object
              immutableReplicas:
                default: 1
                format: int32
                maximum: 1
                minimum: 1
                type: integer
              lists:
                additionalProperties:
                  description: ListStatus is a set of strings with an upper bound
                    on its size.
                  properties:
                    capacity:
                      default: 1000
                      format: int64
                      maximum: 1000
                      minimum: 0
                      type: integer
                    values:
                      default: []
                      items:
                        type: string
                      maxItems: 1000
                      type: array
                  type: object
                maxProperties: 1000
                nullable: true
                type: object
              nodeName:
                type: string
              players:
                description: PlayerStatus lists the connected players.
                nullable: true
                properties:
                  capacity:
                    format: int64
                    type: integer
                  count:
                    format: int64
                    type: integer
                  ids:
                    items:
                      type: string
                    nullable: true
                    type: array
                type: object
              ports:
                items:
                  description: GameServerStatusPort is the number at which players
                    reach a port.
                  properties:
                    name:
                      type: string
                    port:
                      format: int32
                      type: integer
                  type: object
                nullable: true
                type: array
              reservedUntil:
                description: ReservedUntil is when a timed reservation ends.
                format: date-time
                nullable: true
                type: string
              state:
                enum:
                - PortAllocation
                - Creating
                - Starting
                - Scheduled
                - RequestReady
                - Ready
                - Reserved
                - Allocated
                - Shutdown
                - Unhealthy
                - Error
                type: string
            type: object
        required:
        - spec
        type: object
    selectableFields:
    - jsonPath: .status.state
    - jsonPath: .status.nodeName
    served: true
    storage: true
    subresources:
      scale:
        specReplicasPath: .spec.immutableReplicas
        statusReplicasPath: .status.immutableReplicas
