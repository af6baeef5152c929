apiVersion: v1
kind: Service
metadata:
  name: railstream-server
spec:
  selector: {app.kubernetes.io/name: railstream-server}
  ports:
    - {name: api, port: 9466, targetPort: api}
