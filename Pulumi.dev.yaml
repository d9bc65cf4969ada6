# Real delays, on a broker in Docker. First: pulumi config set --secret rabbitmq:password
config:
  rabbitmq:username: admin
  orders:dockerImage: rabbitmq:4.2-management
  orders:orderTimeout: 30m
  orders:cancelAfter: 30m
  orders:confirmAfter: 24h
  orders:jobTtl: 1h
  orders:maxJobs: "100000"
  orders:messageDelays: [2s, 5s]
