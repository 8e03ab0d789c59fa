{{- define "kaon.ingressRules" -}}
- apiGroups: [networking.k8s.io]
  resources: [ingresses]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [""]
  resources: [services]
  resourceNames: [{{ include "kaon.name" (list . "router") }}]
  verbs: [get]
{{- end }}

{{- if .Values.ingress.enabled }}
{{ include "kaon.role" (dict
  "root" . "component" "ingress" "own" .Values.ingress "replicas" 1 "alone" true
  "usesApi" true) }}
---
{{ include "kaon.grant" (dict
  "root" . "component" "ingress" "namespace" .Release.Namespace
  "rules" (include "kaon.ingressRules" . | fromYamlArray)) }}
{{- end }}
