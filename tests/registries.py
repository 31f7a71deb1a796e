"""Debian's real registry on loopback, and what tests of any server share."""

import base64
import contextlib
import hashlib
import json
import socket
import socketserver
import threading
import time
from ssl import PROTOCOL_TLS_SERVER

import requests
import truststore

from support import free_port, output_of

# Once gpuimg has put truststore's class in its place, ssl.SSLContext serves only clients.
SSLContext = truststore.SSLContext.__base__

USER, PASSWORD = "lab", "correct horse:battery"
PASSWORD_HASH = "$2y$04$uf8ZZw25i1b1z.nVPXKTd..DOk4KrY/RPwXqwhHIL3Zdr7c8VeEmi"  # from htpasswd -B


def encoded_login(password=PASSWORD):
    return base64.b64encode(f"{USER}:{password}".encode()).decode()


def login_to(address, password=PASSWORD):
    return {address: {"auth": encoded_login(password)}}


def digest_of(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


class RealRegistry:
    """docker-registry 2.8, which has no referrers API, started through testcontainers."""

    def __init__(self, image, *, guarded=False):
        from testcontainers.core.container import DockerContainer

        self.address = f"127.0.0.1:{free_port()}"
        settings = {"version": 0.1, "storage": {"filesystem": {"rootdirectory": "/data"}}}
        settings |= {"http": {"addr": self.address}}
        if guarded:
            settings["auth"] = {"htpasswd": {"realm": "tests", "path": "/htpasswd"}}
        script = 'echo "$SETTINGS" > /registry.yml; echo "$USERS" > /htpasswd; exec docker-registry serve /registry.yml'
        self._container = DockerContainer(image, network_mode="host").with_command(
            ["sh", "-c", script]
        )
        self._container.with_envs(SETTINGS=json.dumps(settings), USERS=f"{USER}:{PASSWORD_HASH}")

    def __enter__(self):
        self._container.start()
        self._wait()
        return self

    def __exit__(self, *_):
        self._container.stop()

    @contextlib.contextmanager
    def stopped(self):
        container = self._container.get_wrapped_container()
        container.kill()
        container.wait()
        try:
            yield
        finally:
            container.start()
            self._wait()

    def get(self, repository, path):
        """Asks without any of gpuimg's code."""
        accept = (
            "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json, "
        )
        accept += "application/vnd.docker.distribution.manifest.v2+json"
        url = f"http://{self.address}/v2/{repository.partition('/')[2]}/{path}"
        return requests.get(url, auth=(USER, PASSWORD), headers={"Accept": accept}, timeout=30)

    def release_tags(self, repository):
        tags = self.get(repository, "tags/list").json().get("tags") or []
        released = [tag for tag in tags if not tag.startswith(("staged-", "sha256-"))]
        return {
            tag: digest_of(self.get(repository, f"manifests/{tag}").content) for tag in released
        }

    def attachments(self, repository, digest):
        """The contents of the files attached to an image, by their kind."""
        files = {}
        for entry in self.get(repository, f"manifests/{digest.replace(':', '-')}").json()[
            "manifests"
        ]:
            manifest = self.get(repository, f"manifests/{entry['digest']}").json()
            assert (manifest["subject"]["digest"], manifest["artifactType"]) == (
                digest,
                entry["artifactType"],
            )
            content = self.get(repository, f"blobs/{manifest['layers'][0]['digest']}").text
            files.setdefault(entry["artifactType"], []).append(content)
        return files

    def _wait(self):
        for _ in range(300):
            with contextlib.suppress(requests.ConnectionError):
                return requests.get(f"http://{self.address}/v2/", timeout=5)
            time.sleep(0.1)
        raise TimeoutError("the registry did not start")


@contextlib.contextmanager
def serving(server):
    server.daemon_threads, server.block_on_close = True, False
    server.address = f"127.0.0.1:{server.server_address[1]}"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    with server:
        try:
            yield server
        finally:
            server.shutdown()


def use_tls(server, folder):
    """Returns its certificate, which lies in a folder that can serve as a system's store."""
    (store := folder / "store").mkdir(exist_ok=True)
    certificate, key, authority_key = (
        store / "authority.pem",
        folder / "key",
        folder / "authority-key",
    )
    request = [
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "ec",
        "-pkeyopt",
        "ec_paramgen_curve:P-256",
        "-nodes",
    ]
    if not certificate.exists():
        signing = ("-addext", "keyUsage=keyCertSign")
        output_of(
            *request,
            "-subj",
            "/CN=company",
            *signing,
            "-out",
            certificate,
            "-keyout",
            authority_key,
        )
        output_of("openssl", "rehash", store)
    request += [
        "-subj",
        "/CN=server",
        "-addext",
        "subjectAltName=IP:127.0.0.1",
        "-addext",
        "basicConstraints=CA:FALSE",
    ]
    output_of(
        *request,
        "-CA",
        certificate,
        "-CAkey",
        authority_key,
        "-out",
        folder / "server.pem",
        "-keyout",
        key,
    )
    context = SSLContext(PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "server.pem", key)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    return certificate


class Bottleneck(socketserver.ThreadingTCPServer):
    """Passes connections on to a server, and holds them once a megabyte has gone there, until `resume` is set."""

    def __init__(self, address):
        super().__init__(("127.0.0.1", 0), None)
        self.reached, self.resume = threading.Event(), threading.Event()
        self._port, self._sent = int(address.rpartition(":")[2]), 0

    def finish_request(self, client, _):
        with (
            contextlib.suppress(OSError),
            socket.create_connection(("127.0.0.1", self._port)) as server,
        ):
            threading.Thread(target=self._pump, args=(server, client, False), daemon=True).start()
            self._pump(client, server, True)

    def _pump(self, source, sink, counts):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                self._sent += len(data) * counts
                if self._sent > 1 << 20:
                    self.reached.set()
                    self.resume.wait()
                sink.sendall(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
