# Runs the plug-in in autoscaler-wasm/, which you build and serve, every ten seconds.
# Apply it after fleet.yaml, whose autoscaler it replaces.
apiVersion: autoscaling.agones.dev/v1
kind: FleetAutoscaler
metadata:
  name: example
  namespace: default
spec:
  fleetName: example
  policy:
    type: Wasm
    wasm:
      config:
        spare: "4"
      from:
        url:
          service:
            name: plugins
            namespace: default
            path: sizer.wasm
  sync:
    type: FixedInterval
    fixedInterval:
      seconds: 10
