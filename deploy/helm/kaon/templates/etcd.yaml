{{- define "kaon.etcdContainer" -}}
{{- $id := list . "etcd" }}
{{- $self := printf "$(POD_NAME).%s" (include "kaon.host" $id) }}
{{- $peers := list }}
{{- range include "kaon.members" $id | fromJsonArray }}
{{- $peers = append $peers (printf "%s=https://%s:2380" (splitList "." . | first) .) }}
{{- end -}}
image: {{ .Values.etcd.image | quote }}
command: [etcd]
args:
  - --name=$(POD_NAME)
  - --data-dir=/var/lib/etcd/data
  - --listen-client-urls=https://0.0.0.0:2379
  - --listen-peer-urls=https://0.0.0.0:2380
  - --listen-metrics-urls=http://0.0.0.0:2381
  - --advertise-client-urls=https://{{ $self }}:2379
  - --initial-advertise-peer-urls=https://{{ $self }}:2380
  - --initial-cluster={{ join "," $peers }}
  - --initial-cluster-token={{ include "kaon.host" $id }}
  {{- range list "" "peer-" }}
  - --{{ . }}client-cert-auth
  - --{{ . }}trusted-ca-file=/etc/tls/ca.crt
  - --{{ . }}cert-file=/etc/tls/server.crt
  - --{{ . }}key-file=/etc/tls/server.key
  {{- end }}
  - --auto-compaction-mode=periodic
  - --auto-compaction-retention=1h
  - --max-request-bytes=10485760
  - --logger=zap
  {{- range .Values.etcd.extraArgs }}
  - {{ . | quote }}
  {{- end }}
env:
  - name: POD_NAME
    valueFrom: {fieldRef: {fieldPath: metadata.name}}
ports:
  - {name: tcp-client, containerPort: 2379}
  - {name: tcp-peer, containerPort: 2380}
  - {name: http-probes, containerPort: 2381}
readinessProbe:
  httpGet: {path: /health, port: http-probes}
  periodSeconds: 2
  timeoutSeconds: 5
volumeMounts:
  - {name: data, mountPath: /var/lib/etcd}
  - {name: tls, mountPath: /etc/tls, readOnly: true}
{{- end }}

{{- if not .Values.etcd.external.endpoints }}
{{ include "kaon.statefulSet" (dict
  "root" . "component" "etcd" "own" .Values.etcd
  "container" (include "kaon.etcdContainer" . | fromYaml)) }}
{{- end }}
