{{- define "kaon.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{- define "kaon.functionNamespace" -}}
{{ .Values.functions.namespace | default (printf "%s-functions" .Release.Name) }}
{{- end }}

{{- define "kaon.keysSecret" -}}
{{ .Values.existingSecret | default (printf "%s-keys" .Release.Name) }}
{{- end }}

{{/* The rest take (list ROOT COMPONENT). */}}

{{- define "kaon.name" -}}
{{ (first .).Release.Name }}-{{ last . }}
{{- end }}

{{- define "kaon.host" -}}
{{ include "kaon.name" . }}.{{ (first .).Release.Namespace }}.svc
{{- end }}

{{- define "kaon.selector" -}}
app.kubernetes.io/name: kaon
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "kaon.labels" -}}
{{ include "kaon.selector" . }}
app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end }}

{{- define "kaon.metadata" -}}
name: {{ include "kaon.name" . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels: {{- include "kaon.labels" . | nindent 2 }}
{{- end }}

{{- define "kaon.metadataAmongFunctions" -}}
name: {{ include "kaon.name" . }}
namespace: {{ include "kaon.functionNamespace" (first .) | quote }}
labels: {{- include "kaon.labels" . | nindent 2 }}
{{- end }}
