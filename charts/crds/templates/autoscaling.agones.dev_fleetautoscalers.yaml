---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
  name: fleetautoscalers.autoscaling.agones.dev
spec:
  group: autoscaling.agones.dev
  names:
    kind: FleetAutoscaler
    listKind: FleetAutoscalerList
    plural: fleetautoscalers
    shortNames:
    - fas
    singular: fleetautoscaler
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.fleetName
      name: Fleet
      type: string
    - jsonPath: .spec.policy.type
      name: Policy
      type: string
    - jsonPath: .status.currentReplicas
      name: Current
      type: integer
    - jsonPath: .status.desiredReplicas
      name: Desired
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Status
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: FleetAutoscaler sets the size of a Fleet by a policy.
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
            description: FleetAutoscalerSpec names a Fleet and says how to size it.
            properties:
              fleetName:
                description: FleetName names a Fleet in the same namespace. It need
                  not exist yet.
                maxLength: 63
                minLength: 1
                pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                type: string
              policy:
                description: Policy is any policy. Only the block that its type names
                  is used.
                properties:
                  buffer:
                    description: BufferPolicy keeps spare servers beside the Allocated
                      ones.
                    properties:
                      bufferSize:
                        anyOf:
                        - type: integer
                        - type: string
                        description: BufferSize is a number of servers, or a percentage
                          of the Fleet.
                        x-kubernetes-int-or-string: true
                      maxReplicas:
                        format: int32
                        minimum: 1
                        type: integer
                      minReplicas:
                        format: int32
                        minimum: 0
                        type: integer
                    required:
                    - maxReplicas
                    type: object
                  chain:
                    description: Chain lists policies, of which the first that applies
                      and works is used.
                    items:
                      description: 'ChainEntry is a policy in a Chain: any but another
                        Chain.'
                      properties:
                        buffer:
                          description: BufferPolicy keeps spare servers beside the
                            Allocated ones.
                          properties:
                            bufferSize:
                              anyOf:
                              - type: integer
                              - type: string
                              description: BufferSize is a number of servers, or a
                                percentage of the Fleet.
                              x-kubernetes-int-or-string: true
                            maxReplicas:
                              format: int32
                              minimum: 1
                              type: integer
                            minReplicas:
                              format: int32
                              minimum: 0
                              type: integer
                          required:
                          - maxReplicas
                          type: object
                        counter:
                          description: CapacityPolicy keeps free room in a counter
                            or list, summed over the Fleet.
                          properties:
                            bufferSize:
                              anyOf:
                              - type: integer
                              - type: string
                              description: BufferSize is an amount of room, or a percentage
                                of the Fleet's capacity.
                              x-kubernetes-int-or-string: true
                            key:
                              type: string
                            maxCapacity:
                              format: int64
                              minimum: 1
                              type: integer
                            minCapacity:
                              format: int64
                              minimum: 0
                              type: integer
                          required:
                          - bufferSize
                          - key
                          - maxCapacity
                          type: object
                        id:
                          description: ID names the entry in the status and in Events.
                            The default is its index.
                          type: string
                        list:
                          description: CapacityPolicy keeps free room in a counter
                            or list, summed over the Fleet.
                          properties:
                            bufferSize:
                              anyOf:
                              - type: integer
                              - type: string
                              description: BufferSize is an amount of room, or a percentage
                                of the Fleet's capacity.
                              x-kubernetes-int-or-string: true
                            key:
                              type: string
                            maxCapacity:
                              format: int64
                              minimum: 1
                              type: integer
                            minCapacity:
                              format: int64
                              minimum: 0
                              type: integer
                          required:
                          - bufferSize
                          - key
                          - maxCapacity
                          type: object
                        schedule:
                          description: SchedulePolicy applies a policy only at certain
                            times.
                          properties:
                            activePeriod:
                              description: ActivePeriod is a window that opens again
                                and again.
                              properties:
                                duration:
                                  description: Duration is how long the window stays
                                    open, such as "90m". Without it, the window never
                                    closes.
                                  type: string
                                startCron:
                                  description: StartCron is when the window opens,
                                    in five cron fields. Without it, the window is
                                    always open.
                                  type: string
                                timezone:
                                  description: Timezone is the IANA zone that StartCron
                                    is read in. The default is UTC.
                                  type: string
                              type: object
                            between:
                              description: Between bounds the whole schedule. Either
                                end may be left open.
                              properties:
                                end:
                                  format: date-time
                                  nullable: true
                                  type: string
                                start:
                                  format: date-time
                                  nullable: true
                                  type: string
                              type: object
                            policy:
                              description: SizingPolicy works out a size itself, without
                                another policy inside it.
                              properties:
                                buffer:
                                  description: BufferPolicy keeps spare servers beside
                                    the Allocated ones.
                                  properties:
                                    bufferSize:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      description: BufferSize is a number of servers,
                                        or a percentage of the Fleet.
                                      x-kubernetes-int-or-string: true
                                    maxReplicas:
                                      format: int32
                                      minimum: 1
                                      type: integer
                                    minReplicas:
                                      format: int32
                                      minimum: 0
                                      type: integer
                                  required:
                                  - maxReplicas
                                  type: object
                                counter:
                                  description: CapacityPolicy keeps free room in a
                                    counter or list, summed over the Fleet.
                                  properties:
                                    bufferSize:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      description: BufferSize is an amount of room,
                                        or a percentage of the Fleet's capacity.
                                      x-kubernetes-int-or-string: true
                                    key:
                                      type: string
                                    maxCapacity:
                                      format: int64
                                      minimum: 1
                                      type: integer
                                    minCapacity:
                                      format: int64
                                      minimum: 0
                                      type: integer
                                  required:
                                  - bufferSize
                                  - key
                                  - maxCapacity
                                  type: object
                                list:
                                  description: CapacityPolicy keeps free room in a
                                    counter or list, summed over the Fleet.
                                  properties:
                                    bufferSize:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      description: BufferSize is an amount of room,
                                        or a percentage of the Fleet's capacity.
                                      x-kubernetes-int-or-string: true
                                    key:
                                      type: string
                                    maxCapacity:
                                      format: int64
                                      minimum: 1
                                      type: integer
                                    minCapacity:
                                      format: int64
                                      minimum: 0
                                      type: integer
                                  required:
                                  - bufferSize
                                  - key
                                  - maxCapacity
                                  type: object
                                type:
                                  description: Type names the block to use. A Schedule
                                    cannot hold a Schedule, and nothing can hold a
                                    Chain.
                                  enum:
                                  - Buffer
                                  - Counter
                                  - List
                                  - Webhook
                                  - Wasm
                                  - Schedule
                                  - Chain
                                  type: string
                                wasm:
                                  description: WasmPolicy asks an Extism plug-in for
                                    the size.
                                  properties:
                                    config:
                                      additionalProperties:
                                        type: string
                                      description: Config is given to the plug-in.
                                      type: object
                                    from:
                                      description: WasmSource says where a module
                                        is fetched from.
                                      properties:
                                        url:
                                          description: 'Endpoint is an HTTP address:
                                            either a URL or a Service.'
                                          properties:
                                            caBundle:
                                              description: CABundle holds the PEM
                                                certificates that the server's own
                                                must chain to. With it, a Service
                                                is called over HTTPS.
                                              format: byte
                                              type: string
                                            service:
                                              description: ServiceReference names
                                                a port and a path of a Service.
                                              properties:
                                                name:
                                                  type: string
                                                namespace:
                                                  description: Namespace is "default"
                                                    if empty.
                                                  type: string
                                                path:
                                                  type: string
                                                port:
                                                  description: Port is 8000 by default.
                                                  format: int32
                                                  maximum: 65535
                                                  minimum: 1
                                                  type: integer
                                              required:
                                              - name
                                              type: object
                                            url:
                                              type: string
                                          type: object
                                      type: object
                                    function:
                                      default: scale
                                      description: Function names the export to call.
                                      type: string
                                    hash:
                                      description: Hash is the SHA-256 that the module
                                        must have, in hexadecimal.
                                      pattern: ^([a-fA-F0-9]{64})?$
                                      type: string
                                  required:
                                  - from
                                  type: object
                                webhook:
                                  description: 'Endpoint is an HTTP address: either
                                    a URL or a Service.'
                                  properties:
                                    caBundle:
                                      description: CABundle holds the PEM certificates
                                        that the server's own must chain to. With
                                        it, a Service is called over HTTPS.
                                      format: byte
                                      type: string
                                    service:
                                      description: ServiceReference names a port and
                                        a path of a Service.
                                      properties:
                                        name:
                                          type: string
                                        namespace:
                                          description: Namespace is "default" if empty.
                                          type: string
                                        path:
                                          type: string
                                        port:
                                          description: Port is 8000 by default.
                                          format: int32
                                          maximum: 65535
                                          minimum: 1
                                          type: integer
                                      required:
                                      - name
                                      type: object
                                    url:
                                      type: string
                                  type: object
                              required:
                              - type
                              type: object
                          required:
                          - policy
                          type: object
                        type:
                          description: Type names the block to use. A Schedule cannot
                            hold a Schedule, and nothing can hold a Chain.
                          enum:
                          - Buffer
                          - Counter
                          - List
                          - Webhook
                          - Wasm
                          - Schedule
                          - Chain
                          type: string
                        wasm:
                          description: WasmPolicy asks an Extism plug-in for the size.
                          properties:
                            config:
                              additionalProperties:
                                type: string
                              description: Config is given to the plug-in.
                              type: object
                            from:
                              description: WasmSource says where a module is fetched
                                from.
                              properties:
                                url:
                                  description: 'Endpoint is an HTTP address: either
                                    a URL or a Service.'
                                  properties:
                                    caBundle:
                                      description: CABundle holds the PEM certificates
                                        that the server's own must chain to. With
                                        it, a Service is called over HTTPS.
                                      format: byte
                                      type: string
                                    service:
                                      description: ServiceReference names a port and
                                        a path of a Service.
                                      properties:
                                        name:
                                          type: string
                                        namespace:
                                          description: Namespace is "default" if empty.
                                          type: string
                                        path:
                                          type: string
                                        port:
                                          description: Port is 8000 by default.
                                          format: int32
                                          maximum: 65535
                                          minimum: 1
                                          type: integer
                                      required:
                                      - name
                                      type: object
                                    url:
                                      type: string
                                  type: object
                              type: object
                            function:
                              default: scale
                              description: Function names the export to call.
                              type: string
                            hash:
                              description: Hash is the SHA-256 that the module must
                                have, in hexadecimal.
                              pattern: ^([a-fA-F0-9]{64})?$
                              type: string
                          required:
                          - from
                          type: object
                        webhook:
                          description: 'Endpoint is an HTTP address: either a URL
                            or a Service.'
                          properties:
                            caBundle:
                              description: CABundle holds the PEM certificates that
                                the server's own must chain to. With it, a Service
                                is called over HTTPS.
                              format: byte
                              type: string
                            service:
                              description: ServiceReference names a port and a path
                                of a Service.
                              properties:
                                name:
                                  type: string
                                namespace:
                                  description: Namespace is "default" if empty.
                                  type: string
                                path:
                                  type: string
                                port:
                                  description: Port is 8000 by default.
                                  format: int32
                                  maximum: 65535
                                  minimum: 1
                                  type: integer
                              required:
                              - name
                              type: object
                            url:
                              type: string
                          type: object
                      required:
                      - type
                      type: object
                    maxItems: 100
                    type: array
                  counter:
                    description: CapacityPolicy keeps free room in a counter or list,
                      summed over the Fleet.
                    properties:
                      bufferSize:
                        anyOf:
                        - type: integer
                        - type: string
                        description: BufferSize is an amount of room, or a percentage
                          of the Fleet's capacity.
                        x-kubernetes-int-or-string: true
                      key:
                        type: string
                      maxCapacity:
                        format: int64
                        minimum: 1
                        type: integer
                      minCapacity:
                        format: int64
                        minimum: 0
                        type: integer
                    required:
                    - bufferSize
                    - key
                    - maxCapacity
                    type: object
                  list:
                    description: CapacityPolicy keeps free room in a counter or list,
                      summed over the Fleet.
                    properties:
                      bufferSize:
                        anyOf:
                        - type: integer
                        - type: string
                        description: BufferSize is an amount of room, or a percentage
                          of the Fleet's capacity.
                        x-kubernetes-int-or-string: true
                      key:
                        type: string
                      maxCapacity:
                        format: int64
                        minimum: 1
                        type: integer
                      minCapacity:
                        format: int64
                        minimum: 0
                        type: integer
                    required:
                    - bufferSize
                    - key
                    - maxCapacity
                    type: object
                  schedule:
                    description: SchedulePolicy applies a policy only at certain times.
                    properties:
                      activePeriod:
                        description: ActivePeriod is a window that opens again and
                          again.
                        properties:
                          duration:
                            description: Duration is how long the window stays open,
                              such as "90m". Without it, the window never closes.
                            type: string
                          startCron:
                            description: StartCron is when the window opens, in five
                              cron fields. Without it, the window is always open.
                            type: string
                          timezone:
                            description: Timezone is the IANA zone that StartCron
                              is read in. The default is UTC.
                            type: string
                        type: object
                      between:
                        description: Between bounds the whole schedule. Either end
                          may be left open.
                        properties:
                          end:
                            format: date-time
                            nullable: true
                            type: string
                          start:
                            format: date-time
                            nullable: true
                            type: string
                        type: object
                      policy:
                        description: SizingPolicy works out a size itself, without
                          another policy inside it.
                        properties:
                          buffer:
                            description: BufferPolicy keeps spare servers beside the
                              Allocated ones.
                            properties:
                              bufferSize:
                                anyOf:
                                - type: integer
                                - type: string
                                description: BufferSize is a number of servers, or
                                  a percentage of the Fleet.
                                x-kubernetes-int-or-string: true
                              maxReplicas:
                                format: int32
                                minimum: 1
                                type: integer
                              minReplicas:
                                format: int32
                                minimum: 0
                                type: integer
                            required:
                            - maxReplicas
                            type: object
                          counter:
                            description: CapacityPolicy keeps free room in a counter
                              or list, summed over the Fleet.
                            properties:
                              bufferSize:
                                anyOf:
                                - type: integer
                                - type: string
                                description: BufferSize is an amount of room, or a
                                  percentage of the Fleet's capacity.
                                x-kubernetes-int-or-string: true
                              key:
                                type: string
                              maxCapacity:
                                format: int64
                                minimum: 1
                                type: integer
                              minCapacity:
                                format: int64
                                minimum: 0
                                type: integer
                            required:
                            - bufferSize
                            - key
                            - maxCapacity
                            type: object
                          list:
                            description: CapacityPolicy keeps free room in a counter
                              or list, summed over the Fleet.
                            properties:
                              bufferSize:
                                anyOf:
                                - type: integer
                                - type: string
                                description: BufferSize is an amount of room, or a
                                  percentage of the Fleet's capacity.
                                x-kubernetes-int-or-string: true
                              key:
                                type: string
                              maxCapacity:
                                format: int64
                                minimum: 1
                                type: integer
                              minCapacity:
                                format: int64
                                minimum: 0
                                type: integer
                            required:
                            - bufferSize
                            - key
                            - maxCapacity
                            type: object
                          type:
                            description: Type names the block to use. A Schedule cannot
                              hold a Schedule, and nothing can hold a Chain.
                            enum:
                            - Buffer
                            - Counter
                            - List
                            - Webhook
                            - Wasm
                            - Schedule
                            - Chain
                            type: string
                          wasm:
                            description: WasmPolicy asks an Extism plug-in for the
                              size.
                            properties:
                              config:
                                additionalProperties:
                                  type: string
                                description: Config is given to the plug-in.
                                type: object
                              from:
                                description: WasmSource says where a module is fetched
                                  from.
                                properties:
                                  url:
                                    description: 'Endpoint is an HTTP address: either
                                      a URL or a Service.'
                                    properties:
                                      caBundle:
                                        description: CABundle holds the PEM certificates
                                          that the server's own must chain to. With
                                          it, a Service is called over HTTPS.
                                        format: byte
                                        type: string
                                      service:
                                        description: ServiceReference names a port
                                          and a path of a Service.
                                        properties:
                                          name:
                                            type: string
                                          namespace:
                                            description: Namespace is "default" if
                                              empty.
                                            type: string
                                          path:
                                            type: string
                                          port:
                                            description: Port is 8000 by default.
                                            format: int32
                                            maximum: 65535
                                            minimum: 1
                                            type: integer
                                        required:
                                        - name
                                        type: object
                                      url:
                                        type: string
                                    type: object
                                type: object
                              function:
                                default: scale
                                description: Function names the export to call.
                                type: string
                              hash:
                                description: Hash is the SHA-256 that the module must
                                  have, in hexadecimal.
                                pattern: ^([a-fA-F0-9]{64})?$
                                type: string
                            required:
                            - from
                            type: object
                          webhook:
                            description: 'Endpoint is an HTTP address: either a URL
                              or a Service.'
                            properties:
                              caBundle:
                                description: CABundle holds the PEM certificates that
                                  the server's own must chain to. With it, a Service
                                  is called over HTTPS.
                                format: byte
                                type: string
                              service:
                                description: ServiceReference names a port and a path
                                  of a Service.
                                properties:
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace is "default" if empty.
                                    type: string
                                  path:
                                    type: string
                                  port:
                                    description: Port is 8000 by default.
                                    format: int32
                                    maximum: 65535
                                    minimum: 1
                                    type: integer
                                required:
                                - name
                                type: object
                              url:
                                type: string
                            type: object
                        required:
                        - type
                        type: object
                    required:
                    - policy
                    type: object
                  type:
                    description: Type names the block to use. A Schedule cannot hold
                      a Schedule, and nothing can hold a Chain.
                    enum:
                    - Buffer
                    - Counter
                    - List
                    - Webhook
                    - Wasm
                    - Schedule
                    - Chain
                    type: string
                  wasm:
                    description: WasmPolicy asks an Extism plug-in for the size.
                    properties:
                      config:
                        additionalProperties:
                          type: string
                        description: Config is given to the plug-in.
                        type: object
                      from:
                        description: WasmSource says where a module is fetched from.
                        properties:
                          url:
                            description: 'Endpoint is an HTTP address: either a URL
                              or a Service.'
                            properties:
                              caBundle:
                                description: CABundle holds the PEM certificates that
                                  the server's own must chain to. With it, a Service
                                  is called over HTTPS.
                                format: byte
                                type: string
                              service:
                                description: ServiceReference names a port and a path
                                  of a Service.
                                properties:
                                  name:
                                    type: string
                                  namespace:
                                    description: Namespace is "default" if empty.
                                    type: string
                                  path:
                                    type: string
                                  port:
                                    description: Port is 8000 by default.
                                    format: int32
                                    maximum: 65535
                                    minimum: 1
                                    type: integer
                                required:
                                - name
                                type: object
                              url:
                                type: string
                            type: object
                        type: object
                      function:
                        default: scale
                        description: Function names the export to call.
                        type: string
                      hash:
                        description: Hash is the SHA-256 that the module must have,
                          in hexadecimal.
                        pattern: ^([a-fA-F0-9]{64})?$
                        type: string
                    required:
                    - from
                    type: object
                  webhook:
                    description: 'Endpoint is an HTTP address: either a URL or a Service.'
                    properties:
                      caBundle:
                        description: CABundle holds the PEM certificates that the
                          server's own must chain to. With it, a Service is called
                          over HTTPS.
                        format: byte
                        type: string
                      service:
                        description: ServiceReference names a port and a path of a
                          Service.
                        properties:
                          name:
                            type: string
                          namespace:
                            description: Namespace is "default" if empty.
                            type: string
                          path:
                            type: string
                          port:
                            description: Port is 8000 by default.
                            format: int32
                            maximum: 65535
                            minimum: 1
                            type: integer
                        required:
                        - name
                        type: object
                      url:
                        type: string
                    type: object
                required:
                - type
                type: object
              scaleDownDelaySeconds:
                description: ScaleDownDelaySeconds keeps the Fleet at the largest
                  size that the policy has asked for in this time.
                format: int32
                maximum: 86400
                minimum: 0
                type: integer
              scaleToZeroAfterSeconds:
                description: |-
                  ScaleToZeroAfterSeconds empties the Fleet, whatever the policy says, once no server has been in use and no
                  allocation has asked for one for this long. The next allocation wakes it.
                format: int32
                minimum: 1
                type: integer
              sync:
                description: Sync says how often a Webhook or Wasm policy is asked.
                  The other policies follow each change at once.
                properties:
                  fixedInterval:
                    description: FixedIntervalSync is the time between two questions.
                    properties:
                      seconds:
                        description: Seconds is 30 by default.
                        format: int32
                        type: integer
                    type: object
                  type:
                    enum:
                    - FixedInterval
                    type: string
                type: object
            required:
            - fleetName
            - policy
            type: object
          status:
            description: FleetAutoscalerStatus is the outcome of the latest decision.
            properties:
              ableToScale:
                description: AbleToScale is false if no size could be worked out or
                  set. The Ready condition says why.
                type: boolean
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
              currentReplicas:
                description: CurrentReplicas is how many servers the Fleet had.
                format: int32
                type: integer
              desiredReplicas:
                description: DesiredReplicas is how many it should have.
                format: int32
                type: integer
              lastAppliedPolicy:
                description: LastAppliedPolicy is the policy's type or, for a Chain,
                  "Chain:<id>:<type>" of the entry that applied.
                type: string
              lastScaleTime:
                description: LastScaleTime is when the autoscaler last changed the
                  Fleet's size.
                format: date-time
                nullable: true
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  this status describes.
                format: int64
                type: integer
              scalingLimited:
                description: ScalingLimited is true if the policy's minimum or maximum
                  decided the size.
                type: boolean
            type: object
        required:
        - spec
        type: object
    selectableFields:
    - jsonPath: .spec.fleetName
    served: true
    storage: true
    subresources:
      status: {}
