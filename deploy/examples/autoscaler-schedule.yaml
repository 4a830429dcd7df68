# Keeps six servers spare on evenings in Paris. At other times the Fleet keeps whatever size it has.
# Apply it after fleet.yaml, whose autoscaler it replaces.
apiVersion: autoscaling.agones.dev/v1
kind: FleetAutoscaler
metadata:
  name: example
  namespace: default
spec:
  fleetName: example
  policy:
    type: Schedule
    schedule:
      activePeriod:
        timezone: Europe/Paris
        startCron: "0 18 * * *"
        duration: 5h
      policy:
        type: Buffer
        buffer:
          bufferSize: 6
          maxReplicas: 100
