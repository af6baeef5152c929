"""Every endpoint of the API."""

from streamer.server.endpoints import Endpoint
from streamer.server.routes import correction_import, incidents, orders, reviews, status, training_export

ENDPOINTS: list[Endpoint] = [
    *status.ENDPOINTS,
    *incidents.ENDPOINTS,
    *orders.ENDPOINTS,
    *reviews.ENDPOINTS,
    *training_export.ENDPOINTS,
    *correction_import.ENDPOINTS,
]
