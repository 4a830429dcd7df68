# A large buffer at weekends; otherwise what a webhook says; and a small buffer while the webhook is down.
# Apply it after fleet.yaml, whose autoscaler it replaces.
apiVersion: autoscaling.agones.dev/v1
kind: FleetAutoscaler
metadata:
  name: example
  namespace: default
spec:
  fleetName: example
  policy:
    type: Chain
    chain:
      - id: weekend
        type: Schedule
        schedule:
          activePeriod:
            timezone: America/New_York
            startCron: "0 17 * * FRI"
            duration: 55h
          policy:
            type: Buffer
            buffer:
              bufferSize: 8
              maxReplicas: 200
      - id: forecast
        type: Webhook
        webhook:
          service:
            name: fleet-sizer
            namespace: default
            path: scale
      - id: base
        type: Buffer
        buffer:
          bufferSize: 3
          maxReplicas: 100
