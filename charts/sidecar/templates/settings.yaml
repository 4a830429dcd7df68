# health reads this for each game Pod that it makes.
apiVersion: v1
kind: ConfigMap
{{ include "stadion.metadata" . }}
data:
  image: {{ include "stadion.image" . | quote }}
  pullPolicy: {{ .Values.global.image.pullPolicy }}
  pullSecrets: {{ join "," .Values.global.image.pullSecrets | quote }}
  resources: {{ toJson .Values.resources | quote }}
