# Servers that host ten rooms each, and an autoscaler that keeps fifteen rooms free.
apiVersion: agones.dev/v1
kind: Fleet
metadata:
  name: rooms
  namespace: default
spec:
  template:
    spec:
      ports:
        - name: default
          containerPort: 7654
      counters:
        rooms:
          capacity: 10
      template:
        spec:
          containers:
            - name: game
              image: example-game
              imagePullPolicy: IfNotPresent
---
apiVersion: autoscaling.agones.dev/v1
kind: FleetAutoscaler
metadata:
  name: rooms
  namespace: default
spec:
  fleetName: rooms
  policy:
    type: Counter
    counter:
      key: rooms
      bufferSize: 15
      maxCapacity: 500
