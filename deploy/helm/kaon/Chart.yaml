apiVersion: v2
name: kaon
description: A function platform that runs code on HTTP requests, schedules and messages
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
