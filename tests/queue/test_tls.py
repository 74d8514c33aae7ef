"""A real Redis that speaks TLS, with a self-signed certificate for `localhost`."""

import subprocess
from contextlib import closing

import pytest

from oddlane.jobs.errors import UnableError
from oddlane.jobs.queue.broker import Broker
from tests.support.services import Redis, free_port


class TlsRedis(Redis):
    def __init__(self):
        super().__init__()
        self.tls_port = free_port()
        self.certificate = self.folder / "certificate.pem"
        request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=localhost"]
        request += ["-addext", "subjectAltName=DNS:localhost", "-keyout", "key.pem", "-out", self.certificate]
        subprocess.run(request, cwd=self.folder, check=True, capture_output=True)

    def command(self):
        files = ["--tls-cert-file", self.certificate, "--tls-key-file", "key.pem"]
        return [*super().command(), "--tls-port", self.tls_port, "--tls-auth-clients", "no", *files]

    def connect(self, host, query=""):
        with closing(Broker(f"rediss://:{self.password}@{host}:{self.tls_port}/0{query}")) as broker:
            broker.verify()


def test_the_certificate_and_the_host_name_are_checked():
    with TlsRedis() as redis:
        trusted = f"?ssl_ca_certs={redis.certificate}"

        redis.connect("localhost", trusted)
        with pytest.raises(UnableError, match=r"self.signed"):
            redis.connect("localhost")
        with pytest.raises(UnableError, match="mismatch"):
            redis.connect("127.0.0.1", trusted)
