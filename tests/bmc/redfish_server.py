"""A BMC on loopback: resources from a dictionary or a captured folder, with sessions."""

import base64
import contextlib
import json
import ssl
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ROOT = "/redfish/v1"
SESSIONS = f"{ROOT}/SessionService/Sessions"
CHASSIS = f"{ROOT}/Chassis/1"


def link(path):
    return {"@odata.id": path}


def captured(folder):
    return {
        f"/{file.parent.relative_to(folder)}": file.read_bytes()
        for file in folder.rglob("index.json")
    }


def machine(**parts):
    """One chassis with these resources, such as Power."""
    links = {name: link(f"{CHASSIS}/{name}") for name in parts}
    return {
        ROOT: {"Chassis": link(f"{ROOT}/Chassis"), "Links": {"Sessions": link(SESSIONS)}},
        f"{ROOT}/Chassis": {"Members": [link(CHASSIS)]},
        CHASSIS: {**link(CHASSIS), "ChassisType": "RackMount", **links},
        **{f"{CHASSIS}/{name}": part for name, part in parts.items()},
    }


def power(watts, **more):
    return {"PowerControl": [{"PowerConsumedWatts": watts, "PowerCapacityWatts": 0}], **more}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        self.server.connections += 1
        with contextlib.suppress(OSError):
            super().handle()

    def answer(self, code, body=b"{}", **headers):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        time.sleep(self.server.delay)
        self.send_response(code)
        for name, value in {"Content_Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(body)

    def parse_request(self):
        parsed = super().parse_request()
        if parsed:
            self.server.requests.append((self.command, self.path))
        return parsed

    def is_authorized(self):
        bmc = self.server
        if basic := self.headers["Authorization"]:
            return bmc.check(*base64.b64decode(basic.split()[1]).decode().split(":", 1))
        return not bmc.password or self.headers["X-Auth-Token"] in bmc.sessions

    def do_GET(self):
        path, resources = self.path.rstrip("/"), self.server.resources
        resource = resources.get(path, resources.get(path.partition("?")[0]))
        if path != ROOT and not self.is_authorized():
            self.answer(self.server.refusal)
        elif callable(resource):
            resource(self)
        else:
            self.answer(404) if resource is None else self.answer(200, resource)

    def do_POST(self):
        bmc = self.server
        login = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path != SESSIONS or not bmc.has_sessions:
            self.answer(405)
        elif bmc.excuses:
            self.answer(*bmc.excuses.pop(0))
        elif bmc.check(login["UserName"], login["Password"]):
            token = f"SECRET{len(bmc.requests)}"
            bmc.sessions[token] = f"{SESSIONS}/{len(bmc.requests)}"
            location = bmc.location or f"{bmc.origin}{bmc.sessions[token]}"
            self.answer(201, X_Auth_Token=token, Location=location)
        else:
            self.answer(bmc.refusal)

    def do_DELETE(self):
        token = self.headers["X-Auth-Token"]
        if self.server.sessions.get(token) == self.path:
            del self.server.sessions[token]
            self.answer(200)
        else:
            self.answer(401)


class Bmc(ThreadingHTTPServer):
    """A resource may be a function, which is given the handler and must answer."""

    def __init__(self, resources, password=None, certificate=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.resources, self.password = resources, password
        self.has_sessions, self.location, self.refusal = True, None, 401
        self.requests, self.sessions = [], {}
        self.delay = 0
        self.excuses = []  # the codes and bodies for the next logins
        self.connections = self.wrong_passwords = 0
        self.address = "{}:{}".format(*self.server_address)
        self.origin = f"{'https' if certificate else 'http'}://{self.address}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(
                self.socket, server_side=True, do_handshake_on_connect=False
            )
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def check(self, user, password):
        right = (user, password) == ("me", self.password)
        self.wrong_passwords += not right
        return right

    def count(self, method):
        return sum(request[0] == method for request in self.requests)

    def url(self, options="", path=""):
        user = "me@" if self.password else ""
        scheme = "redfish+http" if self.origin.startswith("http:") else "redfish"
        return f"{scheme}://{user}{self.address}{path}?{options}"
