# Real delays, on a broker and a vhost that exist. Put in your own address, user and vhost, and then run:
#   pulumi config set --secret rabbitmq:password --stack prod
# That adds the password to this file, encrypted. docs/environments.md has the other settings.
config:
  rabbitmq:endpoint: https://rabbit.example.com:15671
  rabbitmq:username: orders-deploy
  orders:vhost: shop
  orders:existingVhost: "true"
  orders:orderTimeout: 30m
  orders:cancelAfter: 30m
  orders:confirmAfter: 24h
  orders:jobTtl: 1h
  orders:maxJobs: "100000"
  orders:messageDelays: [2s, 5s]
  orders:messageDelayUpTo: 7d
  orders:paymentRetries: [10s, 10s, 10s, 15s, 15s, 30s, 30s, 60s, 60s, 2m, 5m, 10m, 10m]
