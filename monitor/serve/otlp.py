"""The bodies of OTLP/HTTP's requests and replies. A reply has the encoding of its request."""

from google.protobuf.json_format import MessageToJson
from google.protobuf.message import Message
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from monitor.inputs.calls import Batch, Receipt
from monitor.inputs.mapping import Mapper
from monitor.inputs.otlp.messages import from_json, from_protobuf
from monitor.inputs.otlp.spans import span_rows
from monitor.inputs.records import JSON
from monitor.inputs.rows import validate_rows
from monitor.settings.inputs import InputsSettings

PROTOBUF = "application/x-protobuf"
CONTENT_TYPES = (PROTOBUF, JSON)


def decode_traces(
    body: bytes, content_type: str, settings: InputsSettings, arrival: float
) -> Batch:
    """Turn an export's client spans into calls. Other spans are neither calls nor rejections."""
    request = from_json(body or b"{}") if content_type == JSON else from_protobuf(body)
    return validate_rows(span_rows(request, Mapper(settings.rules)), settings, arrival)


def encode_receipt(receipt: Receipt, content_type: str) -> bytes:
    """Write the reply for status 200: empty, or a partial success that names the first fault."""
    response = ExportTraceServiceResponse()
    if receipt.rejections:
        first = receipt.rejections[0]
        response.partial_success.rejected_spans = receipt.rejected
        response.partial_success.error_message = f"{first.reason}: {first.message}"
    return _encode(response, content_type)


def encode_error(message: str, content_type: str) -> bytes:
    """Write the reply for any other status."""
    return _encode(Status(message=message), content_type)


def _encode(message: Message, content_type: str) -> bytes:
    if content_type == JSON:
        return MessageToJson(message, indent=None).encode()
    return message.SerializeToString()
