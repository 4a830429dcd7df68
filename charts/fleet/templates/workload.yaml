{{ include "stadion.service" (dict "root" . "callees" (list "health") "callers" (list "autoscaler") "labels" (dict "agones.dev/role" "controller")) }}
