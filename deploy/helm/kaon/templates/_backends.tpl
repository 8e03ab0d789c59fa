{{/* What etcd and NATS have in common. All take (list ROOT "etcd") or (list ROOT "nats"). */}}

{{- define "kaon.backendSecret" -}}
{{ (get (first .).Values (last .)).existingSecret | default (printf "%s-tls" (include "kaon.name" .)) }}
{{- end }}

{{/* The bundled members' host names, as JSON. */}}
{{- define "kaon.members" -}}
{{- $id := . }}
{{- $hosts := list }}
{{- range until (int (get (first .).Values (last .)).members) }}
{{- $hosts = append $hosts (printf "%s-%d.%s" (include "kaon.name" $id) . (include "kaon.host" $id)) }}
{{- end }}
{{- toJson $hosts }}
{{- end }}

{{/*
Members admit only those with a certificate from this authority, which keeps functions out even
where no NetworkPolicy is enforced. The authority's own key is thrown away.
*/}}
{{- define "kaon.certificates" -}}
{{- $name := include "kaon.backendSecret" . }}
{{- $kept := lookup "v1" "Secret" (first .).Release.Namespace $name -}}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  namespace: {{ (first .).Release.Namespace | quote }}
  labels: {{- include "kaon.labels" . | nindent 4 }}
data:
  {{- if $kept }}
  {{- toYaml $kept.data | nindent 2 }}
  {{- else }}
  {{- $days := 36500 }}
  {{- $authority := genCA (printf "%s-authority" (last .)) $days }}
  {{- $server := genSignedCert (last .) nil (include "kaon.members" . | fromJsonArray) $days $authority }}
  {{- $client := genSignedCert "controller" nil nil $days $authority }}
  ca.crt: {{ b64enc $authority.Cert }}
  server.crt: {{ b64enc $server.Cert }}
  server.key: {{ b64enc $server.Key }}
  client.crt: {{ b64enc $client.Cert }}
  client.key: {{ b64enc $client.Key }}
  {{- end }}
{{- end }}

{{/* The files with which the controller connects: by URL parameter, the Secret and its key. */}}
{{- define "kaon.clientFiles" -}}
{{- $external := (get (first .).Values (last .)).external }}
{{- if not $external.endpoints }}
{{- $secret := include "kaon.backendSecret" . }}
ca: [{{ $secret }}, ca.crt]
cert: [{{ $secret }}, client.crt]
key: [{{ $secret }}, client.key]
{{- else }}
{{- with $external.caSecret }}
ca: [{{ quote . }}, ca.crt]
{{- end }}
{{- with $external.clientSecret }}
cert: [{{ quote . }}, tls.crt]
key: [{{ quote . }}, tls.key]
{{- end }}
{{- with $external.credentialsSecret }}
credentials: [{{ quote . }}, nats.creds]
{{- end }}
{{- end }}
{{- end }}

{{- define "kaon.clientVolume" -}}
name: {{ last . }}
{{- with include "kaon.clientFiles" . | fromYaml }}
projected:
  defaultMode: 0440
  sources:
    {{- range $parameter, $file := . }}
    - secret:
        name: {{ first $file | quote }}
        items: [{key: {{ last $file }}, path: {{ $parameter }}}]
    {{- end }}
{{- else }}
emptyDir: {}
{{- end }}
{{- end }}

{{- define "kaon.backendUrl" -}}
{{- $kind := last . }}
{{- $values := get (first .).Values $kind }}
{{- $external := $values.external }}
{{- $endpoints := $external.endpoints }}
{{- $scheme := $external.tls | default false | ternary "etcds" $kind }}
{{- $path := "" }}
{{- $replicas := $values.members }}
{{- if $endpoints }}
{{- $path = $external.prefix | default (printf "/%s" $external.name) }}
{{- $replicas = $external.replicas }}
{{- else }}
{{- range include "kaon.members" . | fromJsonArray }}
{{- $endpoints = append $endpoints (printf "%s:%d" . (eq $kind "etcd" | ternary 2379 4222)) }}
{{- end }}
{{- end }}
{{- $query := eq $kind "nats" | ternary (list (printf "replicas=%d" (int $replicas))) list }}
{{- range $parameter, $_ := include "kaon.clientFiles" . | fromYaml }}
{{- $query = append $query (printf "%s=/etc/kaon/%s/%s" $parameter $kind $parameter) }}
{{- end }}
{{- $scheme }}://{{ join "," $endpoints }}{{ $path }}{{ with $query }}?{{ join "&" . }}{{ end }}
{{- end }}

{{/* A bundled backend's objects. Takes what kaon.pod does. */}}
{{- define "kaon.statefulSet" -}}
{{- $id := list .root .component }}
{{- $members := int .own.members }}
{{- $running := lookup "apps/v1" "StatefulSet" .root.Release.Namespace (include "kaon.name" $id) }}
{{- $first := dig "metadata" "annotations" "kaon/members" (toString $members) $running }}
{{- if ne $first (toString $members) }}
{{- fail (printf "%s.members cannot change from %s: back up, install anew and restore" .component $first) }}
{{- end }}
{{- $_ := set . "volumes" (append (.volumes | default list) (include "kaon.serverVolume" $id | fromYaml)) }}
{{- include "kaon.accountAndBudget" (dict "root" .root "component" .component "replicas" $members) }}
{{- if not .own.existingSecret }}
---
{{ include "kaon.certificates" $id }}
{{- end }}
---
apiVersion: v1
kind: Service
metadata: {{- include "kaon.metadata" $id | nindent 2 }}
spec:
  clusterIP: None
  # Members must find one another before any is ready.
  publishNotReadyAddresses: true
  selector: {{- include "kaon.selector" $id | nindent 4 }}
  ports:
    {{- range .container.ports }}
    {{- if hasPrefix "tcp-" .name }}
    - {name: {{ .name }}, port: {{ .containerPort }}, appProtocol: tcp}
    {{- end }}
    {{- end }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "kaon.metadata" $id | nindent 2 }}
  annotations: {kaon/members: {{ quote $members }}}
spec:
  replicas: {{ $members }}
  serviceName: {{ include "kaon.name" $id }}
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "kaon.selector" $id | nindent 6 }}
  template: {{- include "kaon.pod" . | nindent 4 }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {{- include "kaon.claim" .own.volume | nindent 8 }}
{{- end }}

{{- define "kaon.serverVolume" -}}
name: tls
secret:
  secretName: {{ include "kaon.backendSecret" . }}
  defaultMode: 0440
  items:
    {{- range list "ca.crt" "server.crt" "server.key" }}
    - {key: {{ . }}, path: {{ . }}}
    {{- end }}
{{- end }}
