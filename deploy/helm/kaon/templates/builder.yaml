{{- define "kaon.builderRules" -}}
- apiGroups: [batch]
  resources: [jobs]
  verbs: [create, delete, deletecollection]
- apiGroups: [""]
  resources: [pods]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [events]
  verbs: [list]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [{{ include "kaon.name" (list . "anchor") }}]
  verbs: [get]
{{- end }}

{{ include "kaon.role" (dict
  "root" . "component" "builder" "own" .Values.builder "replicas" 1
  "usesApi" true) }}
---
{{ include "kaon.grant" (dict
  "root" . "component" "builder" "namespace" (include "kaon.functionNamespace" .)
  "rules" (include "kaon.builderRules" . | fromYamlArray)) }}
