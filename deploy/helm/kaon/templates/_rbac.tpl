{{/* Gives a component's account rules in one namespace. Takes root, component, namespace, rules. */}}
{{- define "kaon.grant" -}}
{{- $id := list .root .component }}
{{- $kind := empty .namespace | ternary "ClusterRole" "Role" }}
{{- $name := include "kaon.name" $id }}
{{- /* Elsewhere, it may meet a release of the same name. */}}
{{- if not (has .namespace (list .root.Release.Namespace (include "kaon.functionNamespace" .root))) }}
{{- $name = printf "%s:%s" .root.Release.Namespace $name }}
{{- end }}
{{- $metadata := dict "name" $name "labels" (include "kaon.labels" $id | fromYaml) }}
{{- with .namespace }}{{ $_ := set $metadata "namespace" . }}{{ end -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- toYaml .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ quote $name }}}
subjects:
  - kind: ServiceAccount
    name: {{ include "kaon.name" $id }}
    namespace: {{ .root.Release.Namespace | quote }}
{{- end }}
