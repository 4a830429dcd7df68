# Keeps a fifth of the Fleet spare, shrinks it only after two minutes, and empties it after an idle hour.
# Apply it after fleet.yaml, whose autoscaler it replaces.
apiVersion: autoscaling.agones.dev/v1
kind: FleetAutoscaler
metadata:
  name: example
  namespace: default
spec:
  fleetName: example
  policy:
    type: Buffer
    buffer:
      bufferSize: 20%
      minReplicas: 3
      maxReplicas: 50
  scaleDownDelaySeconds: 120
  scaleToZeroAfterSeconds: 3600
