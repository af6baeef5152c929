# Laid over compose.yaml: docker compose -f compose.yaml -f compose.gpu.yaml up
services:
  worker:
    image: railstream:0.1.0-gpu
    build:
      dockerfile: deploy/Dockerfile.gpu
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]
