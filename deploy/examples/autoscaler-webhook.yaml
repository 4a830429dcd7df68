# Asks a service of your own for the size every ten seconds. Add caBundle to call it over HTTPS.
# Apply it after fleet.yaml, whose autoscaler it replaces.
apiVersion: autoscaling.agones.dev/v1
kind: FleetAutoscaler
metadata:
  name: example
  namespace: default
spec:
  fleetName: example
  policy:
    type: Webhook
    webhook:
      service:
        name: fleet-sizer
        namespace: default
        port: 8000
        path: scale
  sync:
    type: FixedInterval
    fixedInterval:
      seconds: 10
