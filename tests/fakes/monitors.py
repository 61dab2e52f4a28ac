"""Receivers of telemetry: OTLP over HTTP, read with the protocol's own messages, and Application Insights."""

from aiohttp import web
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.fakes.server import FakeServer

INSTRUMENTATION_KEY = "33333333-3333-4333-8333-333333333333"


def attributes(item):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in item.attributes}


class OtlpReceiver(FakeServer):
    def __init__(self):
        super().__init__()
        self.raw = b""
        self.spans = []
        self.metrics = {}
        self.resource = {}
        self.key = None
        self.app.router.add_post("/v1/traces", self._traces)
        self.app.router.add_post("/v1/metrics", self._metrics)

    def named(self, name):
        return [span for span in self.spans if span.name == name]

    def points(self, metric, **wanted):
        """`wanted` has the last word of each attribute's name."""
        return [
            point
            for point in self.metrics[metric].histogram.data_points
            if wanted.items() <= {key.rpartition(".")[2]: value for key, value in attributes(point).items()}.items()
        ]

    async def _read(self, request, message):
        if request.headers.get("api-key") != self.key:
            raise web.HTTPUnauthorized
        if request.content_type != "application/x-protobuf":
            self.violations.append("OTLP is sent as application/x-protobuf")
        self.raw += (body := await request.read())
        return message.FromString(body)

    async def _traces(self, request):
        for source in (await self._read(request, ExportTraceServiceRequest)).resource_spans:
            self.resource = attributes(source.resource)
            self.spans += [span for scope in source.scope_spans for span in scope.spans]
        return web.Response(content_type="application/x-protobuf")

    async def _metrics(self, request):
        for source in (await self._read(request, ExportMetricsServiceRequest)).resource_metrics:
            self.metrics |= {metric.name: metric for scope in source.scope_metrics for metric in scope.metrics}
        return web.Response(content_type="application/x-protobuf")


class FakeInsights(FakeServer):
    def __init__(self, ssl=None):
        super().__init__(ssl)
        self.items = []
        self.app.router.add_post("/{slash:/*}v2.1/track", self._track)

    @property
    def connection_string(self):
        return f"InstrumentationKey={INSTRUMENTATION_KEY};IngestionEndpoint={self.url}/"

    def of_type(self, kind):
        return [item["data"]["baseData"] for item in self.items if item["data"]["baseType"] == kind]

    async def _track(self, request):
        items = await request.json()
        if any(item["iKey"] != INSTRUMENTATION_KEY for item in items):
            errors = [{"index": at, "statusCode": 400, "message": "Invalid key"} for at in range(len(items))]
            return web.json_response({"itemsReceived": len(items), "itemsAccepted": 0, "errors": errors}, status=400)
        self.items += items
        return web.json_response({"itemsReceived": len(items), "itemsAccepted": len(items), "errors": []})
