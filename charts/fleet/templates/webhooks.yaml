{{ include "stadion.webhooks" (list . "agones.dev" (list "CREATE" "UPDATE") (list "fleets") (list "fleets" "gameserversets")) }}
