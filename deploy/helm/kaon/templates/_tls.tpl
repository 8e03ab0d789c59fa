{{/* Not empty if a listener speaks TLS. Takes the root and "public" or "api". */}}
{{- define "kaon.speaksTls" -}}
{{- $tls := (first .).Values.tls | default dict }}
{{- if and $tls.secrets (has (last .) $tls.listeners) }}true{{ end }}
{{- end }}

{{/* The `tls` of the settings. Takes that of the values. */}}
{{- define "kaon.tlsSettings" -}}
listeners: {{ toJson .listeners }}
certificates:
  {{- range .secrets }}
  - {cert: /etc/kaon/tls/{{ . }}/tls.crt, key: /etc/kaon/tls/{{ . }}/tls.key}
  {{- end }}
{{- end }}

{{/* As a JSON list, the Secrets of type TLS that a role mounts. Takes root and component. */}}
{{- define "kaon.tlsSecrets" -}}
{{- $secrets := (.root.Values.tls | default dict).secrets | default list }}
{{- has .component (list "router" "controller") | ternary $secrets list | toJson }}
{{- end }}
