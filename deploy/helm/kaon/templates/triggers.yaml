{{/* Takes (list ROOT COMPONENT). */}}
{{- define "kaon.triggerContainer" -}}
{{- $root := first . -}}
command: [/usr/lib/kaon/kaon-{{ last . }}]
env:
  - {name: KAON_URL, value: "http://{{ include "kaon.host" (list $root "controller") }}:8090"}
  - {name: KAON_INVOKE, value: "{{ include "kaon.host" (list $root "router-internal") }}:8081"}
  - {name: KAON_MEMBER, value: {{ last . }}}
  - {name: KAON_PROBES, value: ":8099"}
  - {name: KAON_TOKEN_FILE, value: /etc/kaon/keys/api.token}
  {{- with $root.Values.settings.logFormat }}
  - {name: KAON_LOG_FORMAT, value: {{ . | quote }}}
  {{- end }}
  {{- with $root.Values.settings.tracing }}
  - {name: KAON_TRACING, value: {{ toJson . | replace "$" "$$" | quote }}}
  {{- end }}
  {{- include "kaon.tracingHeaders" $root | nindent 2 }}
volumeMounts:
  - {name: keys, mountPath: /etc/kaon/keys, readOnly: true}
  - {name: tmp, mountPath: /tmp}
{{- end }}

{{- range $type, $own := .Values.triggers }}
{{- if $own.enabled }}
{{- $component := printf "trigger-%s" $type }}
---
{{ include "kaon.deployment" (dict
  "root" $ "component" $component "own" $own "replicas" 1 "alone" true
  "usesApi" (eq $type "kubernetes") "ownTokens" true
  "container" (include "kaon.triggerContainer" (list $ $component) | fromYaml)
  "volumes" (append (include "kaon.ownTokenVolumes" $ | fromYamlArray)
    (dict "name" "tmp" "emptyDir" (dict "medium" "Memory")))) }}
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
