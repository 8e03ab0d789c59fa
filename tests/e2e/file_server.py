"""A package repository on this machine, which notes what it is asked for."""

import http.server
import ssl
import subprocess
import threading


class _Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.server.requests.append(self.path)
        body = self.server.files.get(self.path)
        if isinstance(body, str):
            self.send_response(302)
            self.send_header("Location", body)
            body = b""
        else:
            self.send_response(404 if body is None else 200)
        self.send_header("Content-Length", len(body or b""))
        self.end_headers()
        self.wfile.write(body or b"")

    def do_CONNECT(self):
        """Plays the far end of the tunnel too, so nothing leaves this process."""
        self.server.logins.append(self.headers["Proxy-Authorization"])
        self.close_connection = True
        if not self.headers["Proxy-Authorization"]:
            self.send_response(407)
            self.send_header("Proxy-Authenticate", 'Basic realm="proxy"')
            self.send_header("Connection", "close")
            self.end_headers()
            return
        self.send_response(200)
        self.end_headers()
        with self.server.tls.wrap_socket(self.connection, server_side=True) as tunnel:
            _Handler(tunnel, self.client_address, self.server)

    def log_message(self, *_):
        pass


class FileServer(http.server.ThreadingHTTPServer):
    """Serves while its `with` lasts. Files are bytes by path; text is where to redirect to."""

    def __init__(self, files, host="127.0.0.1"):
        super().__init__((host, 0), _Handler)
        self.files, self.requests, self.logins = files, [], []
        self.address = f"{host}:{self.server_port}"
        self.url = f"http://{self.address}"

    def impersonate(self, host, folder):
        """Makes it a proxy that wants a login, and leads to https://HOST. Gives the certificate."""
        key, certificate = folder / "key.pem", folder / "certificate.pem"
        command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key]
        command += ["-subj", f"/CN={host}", "-addext", f"subjectAltName=DNS:{host}"]
        subprocess.run([*command, "-out", certificate], check=True, capture_output=True)
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(certificate, key)
        return certificate.read_bytes()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
