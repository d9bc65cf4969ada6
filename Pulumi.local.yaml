# The stack that npm start deploys. Its passphrase is empty, and the toolchain supplies the broker.
encryptionsalt: v1:D4fZ3Y1nstU=:v1:PzJS+jecE27YVla6:/agmMZ+GCRFnnrlp8QrL5BcW4vUmZQ==
config:
  orders:orderTimeout: 3s
  orders:cancelAfter: 3s
  orders:confirmAfter: 6s
  orders:jobTtl: 10s
  orders:maxJobs: "100"
  orders:messageDelays: [2s, 5s]
  orders:paymentRetries: [200ms, 200ms, 200ms, 300ms, 300ms, 500ms, 500ms, 800ms, 800ms, 1s, 1500ms, 2s, 2s]
