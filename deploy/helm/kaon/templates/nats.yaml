{{- define "kaon.natsTls" -}}
tls {
  ca_file: /etc/tls/ca.crt
  cert_file: /etc/tls/server.crt
  key_file: /etc/tls/server.key
  verify: true
  timeout: 10
}
{{- end }}

{{- define "kaon.natsConfig" -}}
server_name: $POD_NAME
port: 4222
http_port: 8222
{{ include "kaon.natsTls" . }}
jetstream {
  store_dir: /var/lib/nats
  # Otherwise it is a share of what is free at each start, which a full queue no longer fits in.
  max_file_store: {{ .Values.nats.volume.size }}
}
{{- if gt (int .Values.nats.members) 1 }}
cluster {
  name: kaon
  port: 6222
  no_advertise: true
  {{- include "kaon.natsTls" . | nindent 2 }}
  routes: [
    {{- range include "kaon.members" (list . "nats") | fromJsonArray }}
    "tls://{{ . }}:6222"
    {{- end }}
  ]
}
{{- end }}
{{- end }}

{{- define "kaon.natsContainer" -}}
image: {{ .Values.nats.image | quote }}
args: [--config, /etc/nats/nats.conf]
env:
  - name: POD_NAME
    valueFrom: {fieldRef: {fieldPath: metadata.name}}
ports:
  - {name: tcp-client, containerPort: 4222}
  - {name: tcp-peer, containerPort: 6222}
  - {name: http-probes, containerPort: 8222}
readinessProbe:
  httpGet: {path: /healthz, port: http-probes}
  periodSeconds: 2
  timeoutSeconds: 5
volumeMounts:
  - {name: data, mountPath: /var/lib/nats}
  - {name: config, mountPath: /etc/nats, readOnly: true}
  - {name: tls, mountPath: /etc/tls, readOnly: true}
{{- end }}

{{- if not .Values.nats.external.endpoints }}
{{- $id := list . "nats" }}
{{- $config := include "kaon.natsConfig" . }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "kaon.metadata" $id | nindent 2 }}
data:
  nats.conf: | {{- $config | nindent 4 }}
---
{{ include "kaon.statefulSet" (dict
  "root" . "component" "nats" "own" .Values.nats
  "container" (include "kaon.natsContainer" . | fromYaml)
  "annotations" (dict "checksum/config" (sha256sum $config))
  "volumes" (list (dict "name" "config" "configMap" (dict "name" (include "kaon.name" $id))))) }}
{{- end }}
