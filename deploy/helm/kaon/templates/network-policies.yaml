{{/* A peer: the pods of some components. Takes (list ROOT COMPONENT...). */}}
{{- define "kaon.peer" -}}
namespaceSelector:
  matchLabels: {kubernetes.io/metadata.name: {{ (first .).Release.Namespace | quote }}}
podSelector:
  matchLabels:
    app.kubernetes.io/name: kaon
    app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
  matchExpressions:
    - {key: app.kubernetes.io/component, operator: In, values: {{ rest . | toJson }}}
{{- end }}

{{- define "kaon.apiClients" -}}
- namespaceSelector:
    matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values: [{{ include "kaon.functionNamespace" . | quote }}]
{{- range .Values.networkPolicy.apiClients }}
- {{ toJson . }}
{{- end }}
{{- end }}

{{/* The start of a policy on what reaches one component. Takes (list ROOT COMPONENT). */}}
{{- define "kaon.admit" -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "kaon.metadata" . | nindent 2 }}
spec:
  policyTypes: [Ingress]
  podSelector:
    matchLabels: {{- include "kaon.selector" . | nindent 6 }}
{{- end }}

{{- if .Values.networkPolicy.enabled }}
{{- $release := .Release.Name | quote }}
# Nothing reaches our pods but what the policies below allow. The kubelet's probes always do.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "kaon.metadata" (list . "closed") | nindent 2 }}
spec:
  policyTypes: [Ingress]
  podSelector:
    matchLabels: {app.kubernetes.io/name: kaon, app.kubernetes.io/instance: {{ $release }}}
{{- if .Values.metrics.pods }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "kaon.metadata" (list . "metrics") | nindent 2 }}
spec:
  policyTypes: [Ingress]
  podSelector:
    matchLabels: {app.kubernetes.io/name: kaon, app.kubernetes.io/instance: {{ $release }}}
  ingress:
    - ports: [{port: 8099}]
      {{- if .Values.metrics.scrapers }}
      from: {{- toYaml .Values.metrics.scrapers | nindent 8 }}
      {{- else }}
      from: {{- include "kaon.apiClients" . | nindent 8 }}
      {{- end }}
{{- end }}
---
{{ include "kaon.admit" (list . "controller") }}
  ingress:
    - ports: [{port: 8090}]
      from: {{- include "kaon.apiClients" . | nindent 8 }}
---
{{ include "kaon.admit" (list . "router") }}
  ingress:
    - ports: [{port: 8080}]
    - ports: [{port: 8081}]
      from: {{- include "kaon.apiClients" . | nindent 8 }}
    - ports: [{port: 8082}]
      from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: {{ include "kaon.functionNamespace" . | quote }}}
          podSelector:
            matchLabels: {kaon/release: {{ $release }}, kaon/part: function}
---
{{ include "kaon.admit" (list . "executor") }}
  ingress:
    - ports: [{port: 8092}]
      from:
        - {{- include "kaon.peer" (list . "router" "controller") | nindent 10 }}
{{- range $backend := list "etcd" "nats" }}
{{- if not (get $.Values $backend).external.endpoints }}
---
{{ include "kaon.admit" (list $ $backend) }}
  ingress:
    - ports: [{port: tcp-client}]
      from:
        - {{- include "kaon.peer" (list $ "controller") | nindent 10 }}
    - ports: [{port: tcp-peer}]
      from:
        - {{- include "kaon.peer" (list $ $backend) | nindent 10 }}
{{- end }}
{{- end }}
---
# Functions and builds. With `network: none`, or until it is labelled, a pod has no more than this.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "kaon.metadataAmongFunctions" (list . "functions") | nindent 2 }}
spec:
  policyTypes: [Ingress, Egress]
  podSelector:
    matchLabels: {kaon/release: {{ $release }}}
  ingress:
    - ports: [{port: 8471}]
      from:
        - {{- include "kaon.peer" (list . "router") | nindent 10 }}
    - ports: [{port: 8472}]
      from:
        - {{- include "kaon.peer" (list . "executor" "builder") | nindent 10 }}
  egress:
    - ports: [{port: 8082}]
      to:
        - {{- include "kaon.peer" (list . "router") | nindent 10 }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "kaon.metadataAmongFunctions" (list . "network-private") | nindent 2 }}
spec:
  policyTypes: [Egress]
  podSelector:
    matchLabels: {kaon/release: {{ $release }}, kaon/network: private}
  egress:
    - to:
        - ipBlock: {cidr: 0.0.0.0/0, except: {{ toJson .Values.networkPolicy.privateRanges.ipv4 }}}
        - ipBlock: {cidr: "::/0", except: {{ toJson .Values.networkPolicy.privateRanges.ipv6 }}}
    {{- with .Values.networkPolicy.dns }}
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
      to: {{- toYaml . | nindent 8 }}
    {{- end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "kaon.metadataAmongFunctions" (list . "network-host") | nindent 2 }}
spec:
  policyTypes: [Egress]
  podSelector:
    matchLabels: {kaon/release: {{ $release }}, kaon/network: host}
  egress: [{}]
{{- end }}
