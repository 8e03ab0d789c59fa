"""The `lambda` style: an AWS Lambda handler, behind API Gateway or invoked directly."""

from __future__ import annotations

import _socket
import json
import logging
import os
import sys
import time
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from _kaon import api_gateway, failures, foreign, logs, replies, server
from _kaon.api_gateway import ACCOUNT
from _kaon.event import Event
from _kaon.loader import Code

USUAL_FILES = ("lambda_function", "app", "handler", "main", "index")
USUAL_FUNCTIONS = ("lambda_handler", "handler", "main")
TASK_ROOT = "/var/task"
LOG_LAYOUT = "[%(levelname)s]\t%(asctime)s.%(msecs)03dZ\t%(aws_request_id)s\t%(message)s"


class LambdaContext:
    def __init__(self, request: Event, variables: dict[str, str]) -> None:
        self.aws_request_id = request.headers["kaon-request-id"]
        self.function_name = variables["AWS_LAMBDA_FUNCTION_NAME"]
        self.function_version = variables["AWS_LAMBDA_FUNCTION_VERSION"]
        self.memory_limit_in_mb = variables["AWS_LAMBDA_FUNCTION_MEMORY_SIZE"]
        self.log_group_name = variables["AWS_LAMBDA_LOG_GROUP_NAME"]
        self.log_stream_name = variables["AWS_LAMBDA_LOG_STREAM_NAME"]
        self.invoked_function_arn = (
            f"arn:aws:lambda:{variables['AWS_REGION']}:{ACCOUNT}:function:{self.function_name}"
        )
        self.identity = SimpleNamespace(cognito_identity_id=None, cognito_identity_pool_id=None)
        self.client_context = None
        self.tenant_id = None
        self._deadline = int(request.headers["kaon-deadline"])

    def get_remaining_time_in_millis(self) -> int:
        return max(0, self._deadline - int(time.time() * 1000))

    def log(self, message: object) -> None:
        sys.stdout.write(str(message))


def load(order: dict[str, Any]) -> server.Service:
    order = foreign.with_variables(order, _variables(order))
    variables = order["env"]
    _set_up_logging(variables.get("AWS_LAMBDA_LOG_LEVEL", ""))
    handler = _load_handler(order)

    def respond(request: Event, target: bytes) -> replies.Response:
        context = LambdaContext(request, variables)
        os.environ["_X_AMZN_TRACE_ID"] = _trace_id(request)
        if _is_direct(request, target):
            event = _direct_event(request, variables["AWS_REGION"])
            return api_gateway.json_reply(foreign.awaited(handler(event, context)))
        query = target.partition(b"?")[2].decode("utf-8", "replace")
        event = api_gateway.event_for(request, query)
        return api_gateway.reply_for(foreign.awaited(handler(event, context)))

    def answer(connection: _socket.socket, head: bytes, body: bytes) -> None:
        try:
            request = Event(head, body, time.time(), order["function"])
            replies.send(connection, head, respond(request, head.split(b" ", 2)[1]))
        except (server.Hangup, SystemExit):
            raise
        except BaseException as error:
            failures.send(connection, head, error)

    return server.BlockingService(answer, order["concurrency"])


def _variables(order: dict[str, Any]) -> dict[str, str]:
    function, own, root = order["function"], order["env"], order["root"]
    region = own.get("AWS_REGION") or own.get("AWS_DEFAULT_REGION") or "us-east-1"
    day = time.strftime("%Y/%m/%d", time.gmtime())
    is_linked = os.path.exists(TASK_ROOT) and os.path.samefile(TASK_ROOT, root)
    return {
        "AWS_REGION": region,
        "AWS_DEFAULT_REGION": region,
        "AWS_LAMBDA_FUNCTION_NAME": function["name"],
        "AWS_LAMBDA_FUNCTION_VERSION": "$LATEST",
        "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": str(function["memory"] >> 20),
        "AWS_LAMBDA_LOG_GROUP_NAME": f"/aws/lambda/{function['name']}",
        "AWS_LAMBDA_LOG_STREAM_NAME": f"{day}/[$LATEST]{function['revision']:032x}",
        "AWS_LAMBDA_INITIALIZATION_TYPE": "on-demand",
        "LAMBDA_TASK_ROOT": TASK_ROOT if is_linked else root,
    }


def _load_handler(order: dict[str, Any]) -> Callable[..., object]:
    named = order["handler"]
    guess = f"{foreign.obvious_file(order['root'], USUAL_FILES)}.{USUAL_FUNCTIONS[0]}"
    order = {**order, "handler": named or guess}
    code = Code(foreign.with_variables(order, {"_HANDLER": order["handler"]}))
    foreign.open_libraries(order)
    module = foreign.import_entry(code, order)
    if not named:
        code.name = foreign.obvious_function(module, USUAL_FUNCTIONS)
        os.environ["_HANDLER"] = f"{code.file}.{code.name}"
    handler = code.handler_in(module)
    code.finish_loading()
    return handler


def _set_up_logging(level_name: str) -> None:
    """Functions only set the root logger's level, and count on it to have a handler."""

    def add_request_id(record: logging.LogRecord) -> bool:
        request_id = server.find_header(logs.current_call.get(), b"kaon-request-id")
        record.aws_request_id = (request_id or b"").decode()
        return True

    handler = foreign.stdout_handler(LOG_LAYOUT, "%Y-%m-%dT%H:%M:%S")
    handler.formatter.converter = time.gmtime
    handler.addFilter(add_request_id)
    logging.getLogger().addHandler(handler)
    if isinstance(level := logging.getLevelName(level_name.upper()), int):
        logging.getLogger().setLevel(level)


def _trace_id(request: Event) -> str:
    request_id = request.headers["kaon-request-id"]
    made_up = f"Root=1-{request_id[:8]}-{request_id[8:]};Sampled=0"
    return str(request.headers.get("x-amzn-trace-id", made_up))


def _is_direct(request: Event, target: bytes) -> bool:
    """As with `aws lambda invoke`: an event from a trigger, or JSON that came by no route."""
    headers = request.headers
    if "kaon-attempt" in headers:
        return True
    is_json = headers.get("content-type", "").startswith("application/json")
    return is_json and "kaon-trigger" not in headers and (request.method, target) == ("POST", b"/")


def _direct_event(request: Event, region: str) -> object:
    if not request.body:
        return _scheduled_event(request, region) if request.type == "kaon.cron" else {}
    text, is_base64 = api_gateway.as_text(request.body)
    try:
        return text if is_base64 else json.loads(text, parse_constant=_refuse_constant)
    except (ValueError, RecursionError):
        return text


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


def _scheduled_event(request: Event, region: str) -> dict[str, object]:
    rule = request.headers.get("kaon-trigger", "")
    return {
        "version": "0",
        "id": request.id,
        "detail-type": "Scheduled Event",
        "source": "aws.events",
        "account": ACCOUNT,
        "time": f"{request.time[:19]}Z",
        "region": region,
        "resources": [f"arn:aws:events:{region}:{ACCOUNT}:rule/{rule}"],
        "detail": {},
    }
