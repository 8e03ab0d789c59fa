{{- define "kaon.kubernetesSettings" -}}
release: {{ .Release.Name | quote }}
namespace: {{ .Release.Namespace | quote }}
functionNamespace: {{ include "kaon.functionNamespace" . | quote }}
anchor: {{ include "kaon.name" (list . "anchor") }}
routerService: {{ include "kaon.name" (list . "router") }}
image: {{ include "kaon.image" . | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
warmRuntimes: {{ toJson .Values.warmRuntimes }}
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ . | quote }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "kaon.settings" -}}
{{- $settings := deepCopy .Values.settings }}
{{- $_ := set $settings "kubernetes" (include "kaon.kubernetesSettings" . | fromYaml) }}
{{- $_ := set $settings "runtimes" .Values.runtimes }}
{{- if (.Values.tls | default dict).secrets }}
{{- $_ := set $settings "tls" (include "kaon.tlsSettings" .Values.tls | fromYaml) }}
{{- end }}
{{- toPrettyJson $settings }}
{{- end -}}

apiVersion: v1
kind: ConfigMap
metadata: {{- include "kaon.metadata" (list . "settings") | nindent 2 }}
data:
  settings.json: | {{- include "kaon.settings" . | nindent 4 }}
