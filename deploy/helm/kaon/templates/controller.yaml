{{- $id := list . "controller" }}
{{- $volume := .Values.controller.volume }}
{{- $replicas := .Values.controller.replicas }}
{{- if kindIs "invalid" $replicas }}{{ $replicas = ternary 2 1 $volume.shared }}{{ end }}
{{- if and (gt (int $replicas) 1) (not $volume.shared) }}
{{- fail "more than one controller needs a ReadWriteMany volume: set controller.volume.shared=true" }}
{{- end }}
{{- $apiSpeaksTls := include "kaon.speaksTls" (list . "api") }}
{{- if not (or (eq .Values.controller.service.type "ClusterIP") $apiSpeaksTls .Values.settings.allowPlainApi) }}
{{- fail "the API would carry tokens out of the cluster in the clear: set tls.secrets, or settings.allowPlainApi=true" }}
{{- end }}
{{- $public := printf "%s:%d" (include "kaon.host" (list . "router")) (int .Values.router.service.port) }}
{{- $etcd := list . "etcd" }}
{{- $nats := list . "nats" }}
{{ include "kaon.role" (dict
  "root" . "component" "controller" "own" .Values.controller
  "replicas" $replicas "alone" (not $volume.shared)
  "keys" (list "role.token" "admin.token" "signing.key" "secrets.key" "signing.other.key" "secrets.other.key")
  "ports" (dict "http-api" 8090)
  "args" (list
    (printf "--store=%s" (include "kaon.backendUrl" $etcd))
    (printf "--queue=%s" (include "kaon.backendUrl" $nats))
    (printf "--invoke=%s:8081" (include "kaon.host" (list . "router-internal")))
    (printf "--public=%s" (.Values.publicAddress | default $public)))
  "data" (dict "persistentVolumeClaim" (dict "claimName" ($volume.existingClaim | default (include "kaon.name" $id))))
  "volumes" (list (include "kaon.clientVolume" $etcd | fromYaml) (include "kaon.clientVolume" $nats | fromYaml))
  "mounts" (list
    (dict "name" "etcd" "mountPath" "/etc/kaon/etcd" "readOnly" true)
    (dict "name" "nats" "mountPath" "/etc/kaon/nats" "readOnly" true))) }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "kaon.metadata" $id | nindent 2 }}
  annotations: {{- toYaml .Values.controller.service.annotations | nindent 4 }}
spec:
  type: {{ .Values.controller.service.type }}
  selector: {{- include "kaon.selector" $id | nindent 4 }}
  ports:
    - {name: http-api, port: 8090, targetPort: http-api, appProtocol: {{ empty $apiSpeaksTls | ternary "http" "tcp" }}}
{{- if not $volume.existingClaim }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "kaon.metadata" $id | nindent 2 }}
  annotations: {helm.sh/resource-policy: keep}
spec: {{- include "kaon.claim" $volume | nindent 2 }}
{{- end }}
