"""A cluster and a Sentinel service that require TLS, a client certificate and a password."""

from streamer.operations.doctor.cache import check_redis
from streamer.pipeline.settings import Settings


def assert_only_the_trusted_authority_is_accepted(url_prefix, certificates):
    trusted = certificates.trusted
    url = f"{url_prefix}ssl_certfile={trusted.cert}&ssl_keyfile={trusted.key}&ssl_ca_certs="
    findings = [
        finding
        for authority in (trusted, certificates.untrusted)
        for finding in check_redis(Settings(redis_url=f"{url}{authority.cert}"), 30)
    ]
    assert [finding.level for finding in findings] == ["ok", "FAIL"], findings
    assert "trusted certificate" in findings[1].text


def test_a_cluster_with_tls(start_redis_cluster, certificates):
    cluster = start_redis_cluster(password="secret", tls=certificates.trusted)
    assert_only_the_trusted_authority_is_accepted(f"rediss://:secret@{cluster.hosts}?", certificates)


def test_a_sentinel_service_with_tls(start_redis_sentinel, certificates):
    service = start_redis_sentinel(password="secret", sentinel_password="secret-2", tls=certificates.trusted)
    url_prefix = f"rediss+sentinel://:secret@{service.hosts}/rail-cache?sentinel_password=secret-2&"
    assert_only_the_trusted_authority_is_accepted(url_prefix, certificates)
