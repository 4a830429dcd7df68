---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
  name: fleets.agones.dev
spec:
  group: agones.dev
  names:
    kind: Fleet
    listKind: FleetList
    plural: fleets
    shortNames:
    - flt
    singular: fleet
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.scheduling
      name: Scheduling
      type: string
    - jsonPath: .spec.replicas
      name: Desired
      type: integer
    - jsonPath: .status.replicas
      name: Current
      type: integer
    - jsonPath: .status.allocatedReplicas
      name: Allocated
      type: integer
    - jsonPath: .status.readyReplicas
      name: Ready
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: Fleet keeps a number of servers running, and rolls them to a
          new template without ending a match.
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
            description: FleetSpec describes the servers of a Fleet.
            properties:
              allocationOverflow:
                description: AllocationOverflow is put on the Allocated servers that
                  a scale-down or a rollout would have removed.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    type: object
                type: object
              priorities:
                description: Priorities decide which servers go first in a scale-down.
                items:
                  description: Priority orders servers by the free room in a counter
                    or list.
                  properties:
                    key:
                      type: string
                    order:
                      enum:
                      - Ascending
                      - Descending
                      type: string
                    type:
                      enum:
                      - Counter
                      - List
                      type: string
                  type: object
                type: array
              replicas:
                default: 0
                description: Replicas is how many servers to keep, Allocated and Reserved
                  ones included.
                format: int32
                minimum: 0
                type: integer
              scheduling:
                description: Scheduling is Packed (the default), to fill few nodes,
                  or Distributed, to spread over many.
                enum:
                - Packed
                - Distributed
                type: string
              strategy:
                description: Strategy says how servers move to a new template.
                properties:
                  rollingUpdate:
                    description: RollingUpdateBounds limit the pace of a rollout.
                      Each is a number or a percentage, and 25% by default.
                    properties:
                      maxSurge:
                        anyOf:
                        - type: integer
                        - type: string
                        description: MaxSurge is how many servers there may be beyond
                          the Fleet's size.
                        x-kubernetes-int-or-string: true
                      maxUnavailable:
                        anyOf:
                        - type: integer
                        - type: string
                        description: MaxUnavailable is how many of the servers that
                          hold no match may be missing or not yet Ready.
                        x-kubernetes-int-or-string: true
                    type: object
                  type:
                    description: Type is RollingUpdate (the default) or Recreate.
                    enum:
                    - RollingUpdate
                    - Recreate
                    type: string
                type: object
              template:
                description: GameServerTemplateSpec describes the servers to make.
                properties:
                  metadata:
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        type: object
                      finalizers:
                        items:
                          type: string
                        type: array
                      labels:
                        additionalProperties:
                          type: string
                        type: object
                      name:
                        type: string
                      namespace:
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  spec:
                    description: GameServerSpec describes a server to run.
                    properties:
                      container:
                        description: Container names the container that runs the game.
                          It is needed only if there are several.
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
                        description: Counters declares the server's counters and their
                          first values. The live values are in the status.
                        maxProperties: 1000
                        nullable: true
                        type: object
                      eviction:
                        description: Eviction says who may evict the server's Pod.
                        properties:
                          safe:
                            description: Safe is Never (the default), OnUpgrade (a
                              drain may) or Always (the cluster autoscaler may too).
                            enum:
                            - Always
                            - OnUpgrade
                            - Never
                            type: string
                        type: object
                      health:
                        description: Health says how often the game must send health
                          pings.
                        properties:
                          disabled:
                            description: Disabled turns the pings off. A crash is
                              still noticed.
                            type: boolean
                          failureThreshold:
                            description: FailureThreshold is how many periods without
                              a ping make the server Unhealthy. The default is 3.
                            format: int32
                            minimum: 1
                            type: integer
                          initialDelaySeconds:
                            description: InitialDelaySeconds is how long after its
                              start the game need not ping. The default is 5.
                            format: int32
                            minimum: 0
                            type: integer
                          periodSeconds:
                            description: PeriodSeconds is the longest time between
                              two pings. The default is 5.
                            format: int32
                            minimum: 0
                            type: integer
                        type: object
                      immutableReplicas:
                        default: 1
                        description: ImmutableReplicas is always 1. It lets a disruption
                          budget cover the server's Pod.
                        format: int32
                        maximum: 1
                        minimum: 1
                        type: integer
                      lists:
                        additionalProperties:
                          description: ListStatus is a set of strings with an upper
                            bound on its size.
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
                        description: Lists declares the server's lists and their first
                          values. The live values are in the status.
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
                          description: GameServerPort is a port that players connect
                            to.
                          properties:
                            container:
                              description: Container names the container that listens,
                                if it is not the game's.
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
                              description: Protocol is UDP (the default), TCP, or
                                TCPUDP for both on one number.
                              enum:
                              - UDP
                              - TCP
                              - TCPUDP
                              type: string
                            range:
                              description: Range names the port range that a Dynamic
                                or Passthrough port is picked from.
                              type: string
                          type: object
                        nullable: true
                        type: array
                      scheduling:
                        description: Scheduling is Packed (the default), to fill few
                          nodes, or Distributed, to spread over many.
                        enum:
                        - Packed
                        - Distributed
                        type: string
                      sdkServer:
                        description: SDKServer configures the sidecar that serves
                          the SDK to the game.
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
                required:
                - spec
                type: object
            required:
            - template
            type: object
          status:
            description: FleetStatus sums up the servers of a Fleet.
            properties:
              allocatedReplicas:
                format: int32
                type: integer
              allocations:
                description: Allocations is the running total of allocations.
                format: int64
                type: integer
              conditions:
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              counters:
                additionalProperties:
                  description: AggregatedStatus sums a counter or list over many servers.
                  properties:
                    allocatedCapacity:
                      format: int64
                      type: integer
                    allocatedCount:
                      format: int64
                      type: integer
                    capacity:
                      format: int64
                      type: integer
                    count:
                      format: int64
                      type: integer
                  type: object
                type: object
              decision:
                description: Decision is the size that a FleetAutoscaler has chosen.
                  While there is one, spec.replicas only mirrors it.
                properties:
                  autoscaler:
                    description: Autoscaler is the name of a FleetAutoscaler in the
                      Fleet's namespace.
                    type: string
                  autoscalerUID:
                    description: |-
                      UID is a type that holds unique ID values, including UUIDs.  Because we
                      don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                      intent and helps make sure that UIDs and names do not get conflated.
                    type: string
                  reason:
                    description: Reason says how the autoscaler came to this size.
                    type: string
                  replicas:
                    format: int32
                    type: integer
                type: object
              labelSelector:
                description: LabelSelector selects the servers, for the scale subresource.
                type: string
              lists:
                additionalProperties:
                  description: AggregatedStatus sums a counter or list over many servers.
                  properties:
                    allocatedCapacity:
                      format: int64
                      type: integer
                    allocatedCount:
                      format: int64
                      type: integer
                    capacity:
                      format: int64
                      type: integer
                    count:
                      format: int64
                      type: integer
                  type: object
                type: object
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  this status describes.
                format: int64
                type: integer
              players:
                description: AggregatedPlayerStatus sums the players of many servers.
                properties:
                  capacity:
                    format: int64
                    type: integer
                  count:
                    format: int64
                    type: integer
                type: object
              readyReplicas:
                format: int32
                type: integer
              replicas:
                format: int32
                type: integer
              reservedReplicas:
                format: int32
                type: integer
              revision:
                description: Revision numbers the current template. Each rollout raises
                  it, an undo too.
                format: int64
                type: integer
              updatedReadyReplicas:
                description: UpdatedReadyReplicas counts the Ready servers that have
                  the current template.
                format: int32
                type: integer
              updatedReplicas:
                description: UpdatedReplicas counts the servers that have the current
                  template.
                format: int32
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      scale:
        labelSelectorPath: .status.labelSelector
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
      status: {}
