"""A proxy on loopback before the S3 server, which can refuse or delay requests."""

import json
import pickle
import re
import subprocess
import sys
from functools import cache
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

import cloudpickle
from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

CODES = {403: "AccessDenied", 404: "NoSuchBucket", 503: "SlowDown"}
_loaded = cache(pickle.loads)


class Request(NamedTuple):
    method: str
    path: str
    key: str
    region: str


class Proxy:
    """Runs in a process of its own, because GDAL makes some requests while it holds the GIL.

    It signs anew what it passes on, so that clients may use any keys.
    """

    def __init__(self, folder, upstream, *keys):
        self._rule, self._log = folder / "rule", folder / "log"
        self.refuse(lambda request: None)
        command = [sys.executable, __file__, upstream, *keys]
        self.process = subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True)
        self.url = self.process.stdout.readline().strip()

    def refuse(self, rule):
        """From now on answer with the status `rule(request)`, or pass it on if that is None."""
        self._rule.write_bytes(cloudpickle.dumps((uuid4(), rule)))
        self._log.write_text("")

    @property
    def requests(self):
        """Those since the last call of `refuse`."""
        return [Request(*json.loads(line)) for line in self._log.read_text().splitlines()]


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        signed = re.search(r"Credential=(.*?)/\d+/(.*?)/", self.headers.get("Authorization", ""))
        signer = signed.groups() if signed else ("", "")
        request = Request(self.command, self.path, *signer)
        with Path("log").open("a") as log:
            log.write(json.dumps(request) + "\n")
        if status := _loaded(Path("rule").read_bytes())[1](request):
            content = f"<Error><Code>{CODES[status]}</Code><Message>No.</Message></Error>".encode()
            headers = [("Content-Length", len(content))]
        else:
            status, headers, content = self.forward(body)
        self.send_response_only(status)
        for header in headers:
            self.send_header(*header)
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else content)

    def forward(self, body):
        upstream, *keys = sys.argv[1:]
        kept = ("range", "if-", "content-md5", "x-amz-copy")
        headers = {k: v for k, v in self.headers.items() if k.lower().startswith(kept)}
        request = AWSRequest(self.command, upstream + self.path, headers, body)
        S3SigV4Auth(Credentials(*keys), "s3", "us-east-1").add_auth(request)
        connection = HTTPConnection(upstream.removeprefix("http://"))
        connection.request(self.command, self.path, body, dict(request.headers))
        with connection.getresponse() as reply:
            headers = [(k, v) for k, v in reply.getheaders() if k != "Transfer-Encoding"]
            content = reply.read()
        connection.close()
        return reply.status, headers, content

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = answer

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
