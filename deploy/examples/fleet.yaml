# A Fleet of example-game, and an autoscaler that keeps two of its servers Ready.
apiVersion: agones.dev/v1
kind: Fleet
metadata:
  name: example
  namespace: default
spec:
  replicas: 2
  template:
    spec:
      ports:
        - name: default
          containerPort: 7654
      template:
        spec:
          containers:
            - name: game
              image: example-game
              imagePullPolicy: IfNotPresent
              resources:
                requests:
                  cpu: 20m
                  memory: 32Mi
                limits:
                  memory: 64Mi
---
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
      bufferSize: 2
      maxReplicas: 20
