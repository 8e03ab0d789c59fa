{{- if not .Values.existingSecret }}
{{- $kept := lookup "v1" "Secret" .Release.Namespace (include "kaon.keysSecret" .) | dig "data" dict }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "kaon.metadata" (list . "keys") | nindent 2 }}
  annotations:
    # The volumes outlive the release, and what they hold is signed and encrypted with these.
    helm.sh/resource-policy: keep
data:
  {{- range list "admin.token" "role.token" }}
  {{ . }}: {{ get $kept . | default (randAlphaNum 48 | b64enc) | quote }}
  {{- end }}
  {{- range list "signing.key" "secrets.key" }}
  {{ . }}: {{ get $kept . | default (randBytes 32) | quote }}
  {{- end }}
{{- end }}
