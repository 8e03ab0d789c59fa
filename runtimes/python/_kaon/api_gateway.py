"""Amazon API Gateway's payload format 2.0: a request as an event, and a result as a reply."""

from __future__ import annotations

import base64
import json
import time
from typing import Any

from _kaon import replies
from _kaon.event import Event
from _kaon.fields import Fields, unquote

ACCOUNT = "000000000000"
LEFT_OUT_HEADERS = ("cookie", "transfer-encoding")
IDENTITY_HEADERS = ("kaon-auth", "kaon-user", "kaon-claims")
TEXT_ENDINGS = ("json", "xml", "javascript", "yaml")
MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split()  # noqa: SIM905


def to_json(value: object) -> str:
    return json.dumps(value, default=_simplify, ensure_ascii=False, allow_nan=False)


def _simplify(value: Any) -> object:
    if type(value).__name__ == "Decimal":  # as DynamoDB's numbers are
        return int(value) if value == value.to_integral_value() else float(value)
    if isinstance(value, bytes):
        return value.decode()
    raise TypeError(f"Object of type {type(value).__name__} is not JSON serializable")


def event_for(request: Event, raw_query: str) -> dict[str, Any]:
    headers = request.headers
    route_key = "$default"
    if "kaon-trigger" in headers:
        route_key = f"{request.method} {headers.get('kaon-route', request.path)}"
    crumbs = [crumb.strip() for crumb in headers.get("cookie", "").split(";")]
    body, is_base64 = _body(request)
    optional = {
        "cookies": list(filter(None, crumbs)),
        "queryStringParameters": _joined(request.query),
        "pathParameters": dict(request.params),
        "body": body,
    }
    return {
        "version": "2.0",
        "routeKey": route_key,
        "rawPath": request.path,
        "rawQueryString": raw_query,
        "headers": {
            name: value
            for name, value in _joined(headers).items()
            if name in IDENTITY_HEADERS
            or not (name in LEFT_OUT_HEADERS or name.startswith("kaon-"))
        },
        "requestContext": _request_context(request, route_key),
        "isBase64Encoded": is_base64,
        **{name: value for name, value in optional.items() if value},
    }


def _joined(fields: Fields) -> dict[str, str]:
    return {name: ",".join(fields.getlist(name)) for name in fields}


def _body(request: Event) -> tuple[str, bool]:
    media_type = request.headers.get("content-type", "text/").partition(";")[0].strip().lower()
    if not request.body or media_type.startswith("text/") or media_type.endswith(TEXT_ENDINGS):
        return as_text(request.body)
    return _base64(request.body), True


def as_text(data: bytes) -> tuple[str, bool]:
    """The text, and whether it had to be base64."""
    try:
        return data.decode(), False
    except UnicodeDecodeError:
        return _base64(data), True


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _request_context(request: Event, route_key: str) -> dict[str, Any]:
    headers = request.headers
    host = headers.get("host", "")
    now = time.time()
    clock = time.gmtime(now)
    return {
        "accountId": ACCOUNT,
        "apiId": "kaon",
        "domainName": host,
        "domainPrefix": host.partition(".")[0].partition(":")[0],
        "http": {
            "method": request.method,
            "path": unquote(request.path.encode()),
            "protocol": "HTTP/1.1",
            "sourceIp": headers.get("x-forwarded-for", "127.0.0.1").partition(",")[0].strip(),
            "userAgent": headers.get("user-agent", ""),
        },
        "requestId": headers["kaon-request-id"],
        "routeKey": route_key,
        "stage": "$default",
        "time": time.strftime(f"%d/{MONTHS[clock.tm_mon - 1]}/%Y:%H:%M:%S +0000", clock),
        "timeEpoch": int(now * 1000),
    }


def json_reply(result: object) -> replies.Response:
    return replies.Response(to_json(result), 200, {"content-type": "application/json"})


def reply_for(result: Any) -> replies.Response:
    """Raises ValueError, naming the field, for a result that API Gateway would refuse."""
    if not isinstance(result, dict) or "statusCode" not in result:
        return json_reply(result)
    status = str(_plain(result["statusCode"]))
    if not (status.isdecimal() and 200 <= int(status) <= 599):
        raise ValueError(f"statusCode must be a number from 200 to 599, not {status}")
    body = _reply_body(result)
    headers = _reply_headers(result)
    try:
        return replies.Response(body or None, int(status), headers)
    except ValueError as error:
        raise ValueError(f"headers or cookies: {error}") from None


def _plain(status: object) -> object:
    """HTTPStatus.OK, and 200.0, are 200 in JSON."""
    is_whole = isinstance(status, int) or (isinstance(status, float) and status.is_integer())
    return int(status) if is_whole else status  # type: ignore[call-overload]


def _text(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode()
    return value if isinstance(value, str) else to_json(value)


def _field(result: dict[str, Any], name: str, kind: type) -> Any:
    value = result.get(name)
    if isinstance(value, tuple):
        value = list(value)
    if value is not None and not isinstance(value, kind):
        raise ValueError(f"{name} must be a {kind.__name__}, not {type(value).__name__}")
    return value or kind()


def _reply_headers(result: dict[str, Any]) -> list[tuple[str, str]]:
    pairs = list(_field(result, "headers", dict).items())
    for name, values in _field(result, "multiValueHeaders", dict).items():
        several = isinstance(values, (list, tuple))
        pairs += [(name, value) for value in (values if several else [values])]
    pairs += [("set-cookie", cookie) for cookie in _field(result, "cookies", list)]
    return [(name, _text(value)) for name, value in pairs if value is not None]


def _reply_body(result: dict[str, Any]) -> str | bytes:
    body = "" if result.get("body") is None else _text(result["body"])
    if result.get("isBase64Encoded") is not True:
        return body
    try:
        text = "".join(body.split())
        return base64.b64decode(text + "=" * (-len(text) % 4), validate=True)
    except ValueError:
        raise ValueError("body is not base64, though isBase64Encoded is true") from None
