{{- $namespace := include "kaon.functionNamespace" . }}
{{- if eq $namespace .Release.Namespace }}
{{- fail "functions.namespace must not be the release's own, where a Runtime's pods could mount Kaon's keys" }}
{{- end }}
{{- if .Values.functions.createNamespace }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ $namespace | quote }}
  labels:
    {{- include "kaon.labels" (list . "functions") | nindent 4 }}
    pod-security.kubernetes.io/enforce: {{ .Values.functions.podSecurity }}
    {{- with .Values.functions.namespaceLabels }}{{ toYaml . | nindent 4 }}{{ end }}
{{- end }}
---
# Owns the pools, pods and Jobs that Kaon makes, so that they go with the release.
apiVersion: v1
kind: ConfigMap
metadata: {{- include "kaon.metadataAmongFunctions" (list . "anchor") | nindent 2 }}
