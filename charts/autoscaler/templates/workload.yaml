{{ include "stadion.service" (dict "root" . "callees" (list "fleet" "allocator") "labels" (dict "agones.dev/role" "controller")) }}
