apiVersion: kaon/v1
kind: Config
metadata:
  name: order-prices
spec:
  data: {tea: "350", cake: "475"}
---
apiVersion: kaon/v1
kind: Function
metadata:
  name: price-order
spec:
  runtime: python
  source: {path: ./price_order.py}
  configs: [order-prices]
---
apiVersion: kaon/v1
kind: Function
metadata:
  name: send-receipt
spec:
  runtime: node
  source: {path: ./send-receipt.js}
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
