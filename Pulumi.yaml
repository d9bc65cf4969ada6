name: orders
description: Four order topologies built with pulumi-rabbitmq-delay
runtime: nodejs
main: infra/index.ts
