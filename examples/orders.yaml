# A pipeline on the built-in queue:
#
#     topic orders -> price-order (Python) -> topic priced-orders -> send-receipt (Node)
#
# `kaon publish orders -d '{"item": "tea"}'` ends in `kaon logs send-receipt`, and an item that is
# not sold ends in `kaon dead-letters list`.
apiVersion: kaon/v1
kind: Function
metadata:
  name: price-order
spec:
  runtime: python
  source: {path: ./price-order}
---
apiVersion: kaon/v1
kind: Function
metadata:
  name: send-receipt
spec:
  runtime: node
  source: {path: ./send-receipt}
---
apiVersion: kaon/v1
kind: Trigger
metadata:
  name: orders
spec:
  type: queue
  config: {topic: orders}
  functions: [price-order]
  delivery: {retries: 2, backoff: 200ms, replyTopic: priced-orders}
---
apiVersion: kaon/v1
kind: Trigger
metadata:
  name: priced-orders
spec:
  type: queue
  config: {topic: priced-orders}
  functions: [send-receipt]
