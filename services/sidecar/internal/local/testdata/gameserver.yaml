apiVersion: agones.dev/v1
kind: GameServer
metadata:
  name: arena
  labels:
    mode: duel
spec:
  ports:
    - name: default
      containerPort: 7654
  health:
    periodSeconds: 7
  sdkServer:
    logLevel: Debug
  players:
    initialCapacity: 4
  counters:
    rooms:
      count: 1
      capacity: 3
    waves: {}
  lists:
    players:
      values: [zoë]
  template:
    spec:
      containers:
        - name: game
          image: example-game
status:
  counters:
    rooms:
      count: 2
      capacity: 3
