{{- define "kaon.executorRules" -}}
- apiGroups: [""]
  resources: [pods]
  verbs: [list, watch, create, patch, delete]
- apiGroups: [""]
  resources: [pods/log]
  verbs: [get]
- apiGroups: [apps]
  resources: [deployments]
  verbs: [list, watch, create, patch, delete]
- apiGroups: [""]
  resources: [events]
  verbs: [list]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [{{ include "kaon.name" (list . "anchor") }}]
  verbs: [get]
{{- end }}

{{ include "kaon.role" (dict
  "root" . "component" "executor" "own" .Values.executor "replicas" .Values.executor.replicas
  "usesApi" true
  "ports" (dict "tcp-link" 8092)
  "args" (list (printf "--calls=%s:8082" (include "kaon.host" (list . "router-internal"))))) }}
---
{{ include "kaon.grant" (dict
  "root" . "component" "executor" "namespace" (include "kaon.functionNamespace" .)
  "rules" (include "kaon.executorRules" . | fromYamlArray)) }}
