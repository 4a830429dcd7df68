clientNamespaces: [default]
apiService:
  enabled: true
