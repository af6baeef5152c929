"""A broker with TLS and SASL listeners, and a Redis with TLS and a password."""

import subprocess
from types import SimpleNamespace

import pytest
from confluent_kafka.admin import ScramCredentialInfo, ScramMechanism, UserScramCredentialUpsertion


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    """Self-signed. `trusted` names 127.0.0.1, and serves as authority, server and client alike."""
    directory = tmp_path_factory.mktemp("tls")

    def create_certificate(name):
        files = SimpleNamespace(key=directory / f"{name}.key", cert=directory / f"{name}.crt")
        request = f"req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN={name}"
        address = ["-addext", "subjectAltName=IP:127.0.0.1"]
        command = ["openssl", *request.split(), *address, "-keyout", files.key, "-out", files.cert]
        subprocess.run(command, check=True, capture_output=True)
        return files

    return SimpleNamespace(trusted=create_certificate("trusted"), untrusted=create_certificate("untrusted"))


@pytest.fixture(scope="module")
def kafka_server(run_kafka_broker, find_free_ports, certificates, tmp_path_factory):
    trusted = certificates.trusted
    keystore = tmp_path_factory.mktemp("keystore") / "broker.pem"
    keystore.write_text(trusted.key.read_text() + trusted.cert.read_text())
    sasl, mutual_tls = (f"127.0.0.1:{port}" for port in find_free_ports(2))
    login = "listener.name.sasl_ssl.{}.sasl.jaas.config=org.apache.kafka.common.security.{} required{};"
    properties = [
        "listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL",
        "ssl.keystore.type=PEM",
        f"ssl.keystore.location={keystore}",
        "ssl.truststore.type=PEM",
        f"ssl.truststore.location={trusted.cert}",
        "listener.name.ssl.ssl.client.auth=required",
        "sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512",
        login.format("plain", "plain.PlainLoginModule", ' user_rail="secret-kafka"'),
        login.format("scram-sha-512", "scram.ScramLoginModule", ""),
    ]
    with run_kafka_broker([f"SASL_SSL://{sasl}", f"SSL://{mutual_tls}"], properties) as server:
        scram = ScramCredentialInfo(ScramMechanism.SCRAM_SHA_512, 4096)
        user = UserScramCredentialUpsertion("rail", scram, b"secret-kafka")
        server.admin.alter_user_scram_credentials([user])["rail"].result()
        server.secure_addresses = {"SASL_SSL": sasl, "SSL": mutual_tls}
        yield server


@pytest.fixture
def secure_redis(start_redis, find_free_ports, certificates):
    trusted, (port,) = certificates.trusted, find_free_ports(1)
    tls = ["--tls-port", port, "--tls-cert-file", trusted.cert, "--tls-key-file", trusted.key]
    server = start_redis(*tls, "--tls-auth-clients", "no", "--requirepass", "secret-redis")
    server.tls_port = port
    return server
