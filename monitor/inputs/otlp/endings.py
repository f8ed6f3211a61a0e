"""How a span ended: finds its status and its error, for the table of outcomes to class."""

from typing import Any

from monitor.inputs import grpc, outcomes
from monitor.inputs.otlp import attributes
from monitor.inputs.otlp.attributes import Fields
from monitor.inputs.outcomes import Outcome

_OK = (1, "STATUS_CODE_OK", "1")
_ERROR = (2, "STATUS_CODE_ERROR", "2")


def of_request(span: Any, fields: Fields) -> Outcome:
    """Class a span that describes nothing above HTTP."""
    status, marked = _http_status(fields), (state := span.status) and state.code
    if marked in _ERROR or "error.type" in fields:
        return outcomes.settle(status, _error(span, fields))
    if status is None and marked not in _OK and "http.request.method" in fields:
        return outcomes.CANCELLED  # the conventions say to record no error for that
    return outcomes.settle(status, None)


def of_protocol(span: Any, fields: Fields) -> Outcome:
    """Class an RPC, a query or a model's answer. Its own code comes before HTTP's status."""
    status = _http_status(fields)
    failed = (span.status and span.status.code) in _ERROR or "error.type" in fields
    if (code := _json_rpc_code(fields)) is not None:
        if known := outcomes.of_json_rpc(code):
            return {"status": status, **known}
        failed = failed or str(code) != "0"
    elif "rpc.status_code" in fields:
        status = grpc.http_status(fields["rpc.status_code"]) or status
    if not failed:
        return outcomes.settle(status, None)
    return outcomes.settle(status, _database_error(span, fields) or _error(span, fields))


def _http_status(fields: Fields) -> Any:
    status = fields.get("http.response.status_code")
    if type(status) is not int and (number := attributes.positive(status)):
        return int(number)
    return status


def _json_rpc_code(fields: Fields) -> Any:
    """Current conventions put it where gRPC's code goes, though the same numbers differ."""
    if fields.get("rpc.system.name") == "jsonrpc" or "mcp.method.name" in fields:
        return fields.get("rpc.jsonrpc.error_code", fields.get("rpc.status_code"))
    return fields.get("rpc.jsonrpc.error_code")


def _database_error(span: Any, fields: Fields) -> Outcome | None:
    if "db.system.name" not in fields and "db.response.status_code" not in fields:
        return None
    code = fields.get("db.response.status_code") or _error_type(span, fields)
    return outcomes.of_database(code, fields.get("db.system.name")) or outcomes.of_error(str(code))


def _error(span: Any, fields: Fields) -> Outcome:
    if span.status and (span.status.message or "").endswith("context canceled"):
        return outcomes.CANCELLED  # Go's error for it has no type of its own
    return outcomes.of_error(_error_type(span, fields)) or outcomes.FAILURE


def _error_type(span: Any, fields: Fields) -> str:
    """Older instrumentations name the error only in an event. The last one ended the span."""
    if "error.type" in fields:
        return str(fields["error.type"])
    raised = [event for event in span.events or () if event.name == "exception"]
    last = attributes.read(raised[-1], ["exception.type"]) if raised else {}
    return str(last.get("exception.type", ""))
