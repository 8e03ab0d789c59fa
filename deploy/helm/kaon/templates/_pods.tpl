{{/*
A pod template. Takes a dict:
  root, component
  own          the component's values, which replace those under `pods`
  container    image, command, args, ports, probes, env and volumeMounts
  volumes
  annotations
  usesApi      whether it gets a service-account token
  ownTokens    whether an init container makes the role's tokens; see kaon.ownTokenVolumes
*/}}
{{- define "kaon.pod" -}}
{{- $id := list .root .component }}
{{- $pod := deepCopy .root.Values.pods }}
{{- range $key, $value := .own }}{{ if $value }}{{ $_ := set $pod $key $value }}{{ end }}{{ end -}}
metadata:
  labels:
    {{- include "kaon.labels" $id | nindent 4 }}
    {{- with $pod.podLabels }}{{ toYaml . | nindent 4 }}{{ end }}
  annotations: {{- merge (dict) (.annotations | default dict) $pod.podAnnotations | toYaml | nindent 4 }}
spec:
  serviceAccountName: {{ include "kaon.name" $id }}
  automountServiceAccountToken: {{ .usesApi | default false }}
  enableServiceLinks: false
  terminationGracePeriodSeconds: {{ $pod.terminationGracePeriodSeconds }}
  securityContext:
    runAsNonRoot: true
    runAsUser: 65532
    runAsGroup: 65532
    fsGroup: 65532
    fsGroupChangePolicy: OnRootMismatch
    seccompProfile: {type: RuntimeDefault}
  {{- with .root.Values.image.pullSecrets }}
  imagePullSecrets:
    {{- range . }}
    - name: {{ . | quote }}
    {{- end }}
  {{- end }}
  {{- range $key := list "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
  {{- with get $pod $key }}
  {{ $key }}: {{- toYaml . | nindent 4 }}
  {{- end }}
  {{- end }}
  topologySpreadConstraints:
    {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
    - topologyKey: {{ . }}
      maxSkew: 1
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels: {{- include "kaon.selector" $id | nindent 10 }}
    {{- end }}
  {{- if .ownTokens }}
  initContainers:
    - name: keys
      image: {{ include "kaon.image" .root | quote }}
      imagePullPolicy: {{ .root.Values.image.pullPolicy }}
      command: [/usr/bin/kaon, role-keys, {{ .component }}, /etc/kaon/server-keys, /etc/kaon/keys]
      volumeMounts:
        - {name: server-keys, mountPath: /etc/kaon/server-keys, readOnly: true}
        - {name: keys, mountPath: /etc/kaon/keys}
      resources: {{- toYaml $pod.resources | nindent 8 }}
      {{- include "kaon.confinement" . | nindent 6 }}
  {{- end }}
  containers:
    - name: {{ .component }}
      {{- omit .container "env" "volumeMounts" | toYaml | nindent 6 }}
      env: {{- concat .container.env $pod.env | toYaml | nindent 8 }}
      volumeMounts: {{- concat .container.volumeMounts $pod.volumeMounts | toYaml | nindent 8 }}
      resources: {{- toYaml $pod.resources | nindent 8 }}
      {{- include "kaon.confinement" . | nindent 6 }}
  volumes: {{- concat .volumes $pod.volumes | toYaml | nindent 4 }}
{{- end }}

{{- define "kaon.confinement" -}}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* Only the init container mounts the server's tokens, from which every role's can be made. */}}
{{- define "kaon.ownTokenVolumes" -}}
- name: server-keys
  secret:
    secretName: {{ include "kaon.keysSecret" . }}
    defaultMode: 0440
    items:
      - {key: role.token, path: role.token}
      - {key: admin.token, path: admin.token}
- name: keys
  emptyDir: {medium: Memory}
{{- end }}

{{/* What goes with a workload. Takes root, component and replicas. */}}
{{- define "kaon.accountAndBudget" -}}
{{- $id := list .root .component -}}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "kaon.metadata" $id | nindent 2 }}
automountServiceAccountToken: false
{{- if gt (int .replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "kaon.metadata" $id | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "kaon.selector" $id | nindent 6 }}
{{- end }}
{{- end }}

{{/*
A Deployment of one of Kaon's programs. Takes what kaon.pod does, and:
  replicas
  alone        whether the old pod must end before the new one starts
*/}}
{{- define "kaon.deployment" -}}
{{- $id := list .root .component }}
{{- $container := merge .container (include "kaon.program" .root | fromYaml) }}
{{- $_ := set $container "ports" (append ($container.ports | default list) (dict "name" "http-probes" "containerPort" 8099)) }}
{{- if .root.Values.metrics.pods }}
{{- $_ := set $container "env" (append $container.env (dict "name" "KAON_POD_METRICS" "value" "true")) }}
{{- $_ := set . "annotations" (merge (dict "prometheus.io/scrape" "true" "prometheus.io/port" "8099") (.annotations | default dict)) }}
{{- end }}
{{- include "kaon.accountAndBudget" . }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "kaon.metadata" $id | nindent 2 }}
spec:
  replicas: {{ .replicas }}
  revisionHistoryLimit: 3
  selector:
    matchLabels: {{- include "kaon.selector" $id | nindent 6 }}
  {{- if .alone }}
  strategy: {type: Recreate}
  {{- else }}
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  {{- end }}
  template: {{- include "kaon.pod" . | nindent 4 }}
{{- end }}

{{- define "kaon.program" -}}
image: {{ include "kaon.image" . | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
readinessProbe:
  httpGet: {path: /readyz, port: http-probes}
  periodSeconds: 2
  timeoutSeconds: 5
livenessProbe:
  httpGet: {path: /healthz, port: http-probes}
  periodSeconds: 10
  timeoutSeconds: 5
  failureThreshold: 6
{{- end }}

{{/*
A Deployment of `kaon role`. Takes what kaon.deployment does but for the container, and:
  keys         the files of the keys' Secret that it may read; without, it has tokens of its own
  args, ports, mounts
  data         the source of its working folder; an emptyDir if not given
*/}}
{{- define "kaon.role" -}}
{{- $_ := set . "ownTokens" (not .keys) }}
{{- $_ := set . "container" (include "kaon.roleContainer" . | fromYaml) }}
{{- $_ := set . "volumes" (concat (include "kaon.roleVolumes" . | fromYamlArray) (.volumes | default list)) }}
{{- $_ := set . "annotations" (dict "checksum/settings" (include "kaon.settings" .root | sha256sum)) }}
{{- include "kaon.deployment" . }}
{{- end }}

{{/* Entries of `env` for a program that sends spans. */}}
{{- define "kaon.tracingHeaders" -}}
{{- with .Values.tracingSecret }}
- name: OTEL_EXPORTER_OTLP_HEADERS
  valueFrom:
    secretKeyRef: {name: {{ . | quote }}, key: headers}
{{- end }}
{{- end }}

{{- define "kaon.roleContainer" -}}
command: [/usr/bin/kaon, role, {{ .component }}]
args:
  - --cluster
  - --secrets=/etc/kaon/keys
  - --settings=/etc/kaon/settings/settings.json
  - --data=/var/lib/kaon
  {{- if ne .component "controller" }}
  - --controller={{ include "kaon.host" (list .root "controller") }}:8090
  {{- end }}
  {{- range .args }}
  - {{ . | quote }}
  {{- end }}
ports:
  {{- range $name, $port := .ports }}
  - {name: {{ $name }}, containerPort: {{ $port }}}
  {{- end }}
env:
  - {name: HOME, value: /home/kaon}
  - name: KAON_POD_NAME
    valueFrom: {fieldRef: {fieldPath: metadata.name}}
  - name: KAON_POD_IP
    valueFrom: {fieldRef: {fieldPath: status.podIP}}
  {{- if has .component (list "controller" "router") }}
  {{- include "kaon.tracingHeaders" .root | nindent 2 }}
  {{- end }}
volumeMounts:
  - {name: keys, mountPath: /etc/kaon/keys, readOnly: true}
  - {name: settings, mountPath: /etc/kaon/settings, readOnly: true}
  - {name: data, mountPath: /var/lib/kaon}
  - {name: tmp, mountPath: /tmp}
  {{- range $i, $secret := include "kaon.tlsSecrets" . | fromJsonArray }}
  - {name: tls-{{ $i }}, mountPath: /etc/kaon/tls/{{ $secret }}, readOnly: true}
  {{- end }}
  {{- range .mounts }}
  - {{ toJson . }}
  {{- end }}
{{- end }}

{{- define "kaon.roleVolumes" -}}
{{- if .ownTokens }}
{{ include "kaon.ownTokenVolumes" .root }}
{{- else }}
- name: keys
  secret:
    secretName: {{ include "kaon.keysSecret" .root }}
    defaultMode: 0440
    optional: true  # the other keys are there only during a rotation; a role names what it misses
    items:
      {{- range .keys }}
      - {key: {{ . }}, path: {{ . }}}
      {{- end }}
{{- end }}
- name: settings
  configMap: {name: {{ include "kaon.name" (list .root "settings") }}}
- name: data
  {{- .data | default (dict "emptyDir" dict) | toYaml | nindent 2 }}
- name: tmp
  emptyDir: {}
{{- range $i, $secret := include "kaon.tlsSecrets" . | fromJsonArray }}
- name: tls-{{ $i }}
  secret: {secretName: {{ $secret | quote }}, defaultMode: 0440}
{{- end }}
{{- end }}

{{/* The spec of a claim. Takes a `volume` of the values. */}}
{{- define "kaon.claim" -}}
accessModes: [{{ .shared | default false | ternary "ReadWriteMany" "ReadWriteOnce" }}]
{{- if kindIs "string" .storageClass }}
storageClassName: {{ .storageClass | quote }}
{{- end }}
resources:
  requests: {storage: {{ .size | quote }}}
{{- end }}
