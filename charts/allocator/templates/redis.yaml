{{- if include "allocator.bundlesRedis" . }}
{{- $redis := dict "Chart" (dict "Name" "redis") "Release" .Release }}
{{- $secret := required "redis.passwordSecret is needed for the bundled Redis" .Values.redis.passwordSecret }}
# One replica with no disk is enough: Redis holds only short-lived claims, and allocation goes on without it.
apiVersion: apps/v1
kind: Deployment
{{ include "stadion.metadata" $redis }}
spec:
  replicas: 1
  revisionHistoryLimit: 3
  # Two at once would each hold half of the claims.
  strategy: {type: Recreate}
  selector:
    matchLabels: {{- include "stadion.selector" $redis | nindent 6 }}
  template:
    metadata:
      labels: {{- include "stadion.labels" $redis | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      {{- include "stadion.placement" . | nindent 6 }}
      {{- include "stadion.podSecurity" . | nindent 6 }}
      containers:
        - name: redis
          image: {{ .Values.redis.image | quote }}
          command: [redis-server]
          args: [--requirepass, $(PASSWORD), --save, "", --maxmemory, {{ .Values.redis.maxMemory }}, --maxmemory-policy, volatile-ttl]
          env:
            - name: PASSWORD
              valueFrom:
                secretKeyRef: {name: {{ $secret | quote }}, key: password}
          ports:
            - {name: redis, containerPort: 6379, protocol: TCP}
          readinessProbe:
            tcpSocket: {port: redis}
            periodSeconds: 3
          resources: {{- toYaml .Values.redis.resources | nindent 12 }}
          {{- include "stadion.containerSecurity" . | nindent 10 }}
            # Redis' images start as root.
            runAsUser: 65532
            runAsGroup: 65532
---
apiVersion: v1
kind: Service
{{ include "stadion.metadata" $redis }}
spec:
  selector: {{- include "stadion.selector" $redis | nindent 4 }}
  ports:
    - {name: redis, port: 6379, targetPort: 6379, protocol: TCP}
{{- if .Values.global.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "stadion.metadata" $redis }}
spec:
  podSelector:
    matchLabels: {{- include "stadion.selector" $redis | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 6379, protocol: TCP}]
      from:
        - podSelector:
            matchLabels: {{- include "stadion.selector" . | nindent 14 }}
{{- end }}
{{- end }}
