# From the repository's root: docker build -f deploy/Dockerfile -t railstream:0.1.0 .
FROM python:3.14-slim

RUN --mount=type=bind,target=/source \
    python -m venv /opt/railstream \
    && /opt/railstream/bin/pip install --no-cache-dir "/source[cpu]" \
        --constraint /source/pins/constraints.txt --build-constraint /source/pins/constraints.txt

# Probes and Prometheus come from outside the container's own loopback.
ENV PATH=/opt/railstream/bin:$PATH \
    ORT_DISABLE_TELEMETRY=1 \
    RAILSTREAM_HTTP_HOST=0.0.0.0
USER 10001:10001
EXPOSE 9464 9466
ENTRYPOINT ["railstream"]
CMD ["worker"]
