"""Reads an OTLP/JSON file with the official protobuf classes, which refuse any unknown field."""

import base64
import json
import sys
from pathlib import Path

from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
)
from opentelemetry.semconv._incubating.attributes import gen_ai_attributes

ID_BYTES = {"traceId": 16, "spanId": 8, "parentSpanId": 8}
CONVENTIONS = {name for name in vars(gen_ai_attributes).values() if isinstance(name, str)}


def ids_to_base64(fields: dict[str, object]) -> dict[str, object]:
    """OTLP/JSON writes ids in hex, where plain protobuf JSON has base64."""
    for name in ID_BYTES.keys() & fields.keys():
        raw = bytes.fromhex(str(fields[name]))
        assert len(raw) == ID_BYTES[name] and any(raw), f"bad {name}"
        fields[name] = base64.b64encode(raw).decode()
    return fields


def main() -> None:
    document = json.loads(Path(sys.argv[1]).read_text("utf-8"), object_hook=ids_to_base64)
    request = ParseDict(document, ExportTraceServiceRequest())
    spans = request.resource_spans[0].scope_spans[0].spans
    for span in spans:
        assert 0 < span.start_time_unix_nano <= span.end_time_unix_nano, span.name
        used = {pair.key for pair in span.attributes if pair.key.startswith("gen_ai.")}
        assert used <= CONVENTIONS, f"not in the conventions: {used - CONVENTIONS}"
    print(len(spans), "spans")


if __name__ == "__main__":
    main()
