"""Cloud Storage, S3 and WebHDFS on loopback, each with the environment that points its clients there."""

import contextlib
import http.client
import http.server
import json
import re
import shutil
import ssl
import threading
import zlib
from urllib.parse import parse_qsl, unquote, urlsplit

import trustme

from tests.helpers import free_port

BUCKET = "stories"
_MARKER = re.compile(r"((?:/o/|name=)[^/?&]+)%2F(?=[/?&]|$)")
_PER_HOP = ("host", "connection", "content-length", "transfer-encoding", "expect")
# Whatever a client would send elsewhere goes to a closed port, and it finds nobody's credentials.
SEALED = {
    "https_proxy": "http://127.0.0.1:9",
    "no_proxy": "127.0.0.1,localhost",
    "GOOGLE_APPLICATION_CREDENTIALS": "/nonexistent",
    "AWS_EC2_METADATA_DISABLED": "true",
}


@contextlib.contextmanager
def cloud_storage():
    from gcp_storage_emulator.server import create_server

    port = free_port()
    server = create_server("127.0.0.1", port, in_memory=True, default_bucket=BUCKET)
    server.start()
    address = f"http://127.0.0.1:{port}"
    try:
        yield SEALED | {
            "STORAGE_EMULATOR_HOST": address,
            "TENSORSTORE_GCS_HTTP_URL": address,
            "TENSORSTORE_GCS_HTTP_VERSION": "1.1",
            "GOOGLE_AUTH_TOKEN_FOR_TESTING": "none",
            "GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT": "false",
        }
    finally:
        server.stop()


@contextlib.contextmanager
def s3():
    import boto3
    from moto.server import ThreadedMotoServer

    port = free_port()
    server = ThreadedMotoServer("127.0.0.1", port, verbose=False)
    server.start()
    address = f"http://127.0.0.1:{port}"
    try:
        boto3.client(
            "s3", "us-east-1", endpoint_url=address, aws_access_key_id="a", aws_secret_access_key="b"
        ).create_bucket(Bucket=BUCKET)
        yield SEALED | {"AWS_ENDPOINT_URL": address, "AWS_ACCESS_KEY_ID": "a", "AWS_SECRET_ACCESS_KEY": "b"}
    finally:
        server.stop()


@contextlib.contextmanager
def serving(handler):
    """Yields the port."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


class Handler(http.server.BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self, status, content=b"", **headers):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)


@contextlib.contextmanager
def tensorflow_proxy(environment, folder):
    """TensorFlow cannot be given an emulator's address, but it obeys `https_proxy`. This ends its tunnels on loopback.

    Yields the environment with the proxy in it.
    """
    emulator = urlsplit(environment["STORAGE_EMULATOR_HOST"]).netloc
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("www.googleapis.com", "storage.googleapis.com").configure_cert(tls)
    authority.cert_pem.write_to_path(folder / "authority.pem")

    class Proxy(Handler):
        protocol_version = "HTTP/1.1"

        def do_CONNECT(self):
            self.send_response(200)
            self.end_headers()
            self.request = tls.wrap_socket(self.request, server_side=True)
            self.setup()

        def forward(self):
            if self.path.endswith("/storageLayout"):
                return self.answer(200, {"hierarchicalNamespace": {"enabled": False}})
            headers = {name: value for name, value in self.headers.items() if name.lower() not in _PER_HOP}
            # TensorFlow marks a folder with an empty object named `folder/`, which the emulator cannot hold.
            path, markers = _MARKER.subn(r"\1%2F.folder", self.path)
            body = self.body() or (b"." if markers and "uploadType" in path else b"")
            with contextlib.closing(http.client.HTTPConnection(emulator)) as connection:
                connection.request(self.command, path, body, headers)
                reply = connection.getresponse()
                headers = {name: value for name, value in reply.getheaders() if name.lower() not in _PER_HOP}
                content = reply.read().replace(b'/.folder"', b'/"')
                if "alt=media" in path:  # TensorStore needs to be told which version it has read.
                    headers["x-goog-generation"] = 1 + zlib.crc32(content)
                if "Location" in headers:  # An upload comes in chunks, which only this proxy can join.
                    headers["Location"] = headers["Location"].replace(
                        f"http://{emulator}", "https://www.googleapis.com"
                    )
                self.answer(reply.status, content, **headers)

        do_GET = do_PUT = do_POST = do_DELETE = forward

    with serving(Proxy) as port:
        address, authority_file = f"http://127.0.0.1:{port}", str(folder / "authority.pem")
        yield environment | {
            "https_proxy": address,
            "TENSORSTORE_GCS_HTTP_URL": address,
            "CURL_CA_BUNDLE": authority_file,
        }


def web_hdfs(root):
    """The part of Hadoop's REST interface that Beam uses, over the folder `root`."""

    def status(path, suffix=""):
        kind, size = ("DIRECTORY", 0) if path.is_dir() else ("FILE", path.stat().st_size)
        return {"pathSuffix": suffix, "type": kind, "length": size, "modificationTime": 0}

    class NameNode(Handler):
        def serve(self):
            url = urlsplit(self.path)
            query, body = dict(parse_qsl(url.query)), self.body()
            path, operation = root / unquote(url.path).removeprefix("/webhdfs/v1").strip("/"), query["op"]
            if operation == "CREATE":
                if "data" not in query:
                    return self.answer(307, Location=f"http://127.0.0.1:{self.server.server_port}{self.path}&data=1")
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(body)
                return self.answer(201)
            if operation == "MKDIRS":
                path.mkdir(parents=True, exist_ok=True)
            elif not path.exists():
                missing = {"exception": "FileNotFoundException", "message": f"File does not exist: {path}"}
                return self.answer(404, {"RemoteException": missing})
            elif operation == "GETFILESTATUS":
                return self.answer(200, {"FileStatus": status(path)})
            elif operation == "LISTSTATUS":
                entries = [status(each, each.name) for each in path.iterdir()] if path.is_dir() else [status(path)]
                return self.answer(200, {"FileStatuses": {"FileStatus": entries}})
            elif operation == "OPEN":
                return self.answer(200, path.read_bytes()[int(query.get("offset", 0)) :][: int(query["length"])])
            elif operation == "RENAME":
                target = root / query["destination"].strip("/")
                if target.exists() or not target.parent.exists():
                    return self.answer(200, {"boolean": False})
                path.rename(target)
            else:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
            return self.answer(200, {"boolean": True})

        do_GET = do_PUT = do_DELETE = serve

    return serving(NameNode)
