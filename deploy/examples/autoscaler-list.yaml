# Servers that seat eight players each, and an autoscaler that keeps twenty seats free.
apiVersion: agones.dev/v1
kind: Fleet
metadata:
  name: lobbies
  namespace: default
spec:
  template:
    spec:
      ports:
        - name: default
          containerPort: 7654
      lists:
        players:
          capacity: 8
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
  name: lobbies
  namespace: default
spec:
  fleetName: lobbies
  policy:
    type: List
    list:
      key: players
      bufferSize: 20
      maxCapacity: 400
