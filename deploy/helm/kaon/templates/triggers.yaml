{{/* Takes (list ROOT COMPONENT). */}}
{{- define "kaon.triggerContainer" -}}
{{- $root := first . -}}
command: [/usr/lib/kaon/kaon-{{ last . }}]
env:
  - {name: KAON_URL, value: "http://{{ include "kaon.host" (list $root "controller") }}:8090"}
  - {name: KAON_INVOKE, value: "{{ include "kaon.host" (list $root "router-internal") }}:8081"}
  - {name: KAON_MEMBER, value: {{ last . }}}
  - {name: KAON_PROBES, value: ":8099"}
  - name: KAON_TOKEN
    valueFrom:
      secretKeyRef: {name: {{ include "kaon.keysSecret" $root }}, key: role.token}
volumeMounts:
  - {name: tmp, mountPath: /tmp}
{{- end }}

{{- range $type, $own := .Values.triggers }}
{{- if $own.enabled }}
{{- $component := printf "trigger-%s" $type }}
---
{{ include "kaon.deployment" (dict
  "root" $ "component" $component "own" $own "replicas" 1 "alone" true
  "usesApi" (eq $type "kubernetes")
  "container" (include "kaon.triggerContainer" (list $ $component) | fromYaml)
  "volumes" (list (dict "name" "tmp" "emptyDir" (dict "medium" "Memory")))) }}
{{- end }}
{{- end }}

{{- $watcher := .Values.triggers.kubernetes }}
{{- if and $watcher.enabled $watcher.rules }}
{{- $rules := list }}
{{- range $watcher.rules }}
{{- $rules = append $rules (merge (dict "verbs" (list "list" "watch")) .) }}
{{- end }}
{{- range $watcher.namespaces | default (list "") }}
---
{{ include "kaon.grant" (dict "root" $ "component" "trigger-kubernetes" "namespace" . "rules" $rules) }}
{{- end }}
{{- end }}
