{{ include "stadion.webhooks" (list . "agones.dev" (list "CREATE") (list "gameservers") (list "gameservers")) }}
