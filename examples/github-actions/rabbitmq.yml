# Copy this to .github/workflows/ in your Pulumi project. docs/environments.md explains it.
name: RabbitMQ topology

on:
  pull_request:
    branches: [main]
  push:
    branches: [main]

permissions:
  contents: read

env:
  STACK: prod

jobs:
  preview:
    # Pull requests from forks and from Dependabot get no secrets.
    if: >-
      github.event_name == 'pull_request' &&
      github.event.pull_request.head.repo.full_name == github.repository &&
      github.actor != 'dependabot[bot]'
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 22
          cache: npm
      - run: npm ci
      - uses: pulumi/actions@v7
        with:
          command: preview
          stack-name: ${{ env.STACK }}
          comment-on-pr: true
        env:
          PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}

  deploy:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    environment: production
    # One at a time: the smoke tests compare the broker with the last update that finished.
    concurrency:
      group: rabbitmq-topology
      cancel-in-progress: false
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 22
          cache: npm
      - run: npm ci
      - uses: pulumi/actions@v7
        with:
          command: up
          stack-name: ${{ env.STACK }}
        env:
          PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
      - id: smoke
        name: Smoke tests
        run: npx --no -- rabbitmq-delay smoke --stack "$STACK" --junit reports/smoke.xml
        env:
          PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
      - if: ${{ !cancelled() && steps.smoke.outcome != 'skipped' }}
        uses: actions/upload-artifact@v5
        with:
          name: smoke-report
          path: reports/smoke.xml
