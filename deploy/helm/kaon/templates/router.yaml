{{- $id := list . "router" }}
{{ include "kaon.role" (dict
  "root" . "component" "router" "own" .Values.router "replicas" .Values.router.replicas
  "ports" (dict "http" 8080 "http-invoke" 8081 "http-calls" 8082)) }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "kaon.metadata" $id | nindent 2 }}
  annotations: {{- toYaml .Values.router.service.annotations | nindent 4 }}
spec:
  type: {{ .Values.router.service.type }}
  selector: {{- include "kaon.selector" $id | nindent 4 }}
  ports:
    - name: http
      port: {{ .Values.router.service.port }}
      targetPort: http
      appProtocol: {{ include "kaon.speaksTls" (list . "public") | empty | ternary "http" "https" }}
---
apiVersion: v1
kind: Service
metadata: {{- include "kaon.metadata" (list . "router-internal") | nindent 2 }}
spec:
  selector: {{- include "kaon.selector" $id | nindent 4 }}
  ports:
    - {name: http-invoke, port: 8081, targetPort: http-invoke, appProtocol: http}
    - {name: http-calls, port: 8082, targetPort: http-calls, appProtocol: http}
