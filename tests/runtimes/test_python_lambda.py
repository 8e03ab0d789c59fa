"""What is Python's own in the lambda style. test_lambda.py has the events and the replies."""

import re

import pytest

from python_libraries import python_libraries

HANDLER = "import os\ndef {}(event, context): return os.environ['_HANDLER']\n"


@pytest.fixture
def language():
    return "python"


@pytest.fixture
def lambda_(serve):
    return lambda source, handler="", **more: serve(source, style="lambda", handler=handler, **more)


def test_the_context_object(lambda_):
    source = """
        def lambda_handler(event, context):
            context.log("a line\\n")
            facts = {name: value for name, value in vars(context).items() if isinstance(value, str)}
            nobody = [context.identity.cognito_identity_id, context.client_context]
            return [facts, nobody, context.get_remaining_time_in_millis()]
        """
    runtime = lambda_(source, env={"AWS_REGION": "eu-west-1"})
    facts, nobody, remaining = runtime.call().json()
    assert re.fullmatch(r"\d{4}/\d\d/\d\d/\[\$LATEST]0{31}7", facts.pop("log_stream_name"))
    assert facts == {
        "aws_request_id": runtime.slot.request_id,
        "function_name": "greet",
        "function_version": "$LATEST",
        "memory_limit_in_mb": "256",
        "log_group_name": "/aws/lambda/greet",
        "invoked_function_arn": "arn:aws:lambda:eu-west-1:000000000000:function:greet",
    }
    assert nobody == [None, None]
    assert 0 < remaining <= 30000
    assert runtime.wait_for_log("a line") == runtime.slot.request_id


@pytest.mark.parametrize(
    ("handler", "files", "found"),
    [
        (
            "",
            {"lambda_function.py": "lambda_handler", "app.py": "x"},
            "lambda_function.lambda_handler",
        ),
        ("", {"app.py": "handler", "other.py": "x"}, "app.handler"),
        ("", {"orders.py": "take"}, "orders.take"),
        ("shop/web.go", {"shop/web.py": "go", "main.py": "x"}, "shop/web.go"),
        ("shop.web.go", {"shop/web.py": "go", "main.py": "x"}, "shop.web.go"),
        ("index.go", {"main.py": "go"}, "index.go"),
    ],
)
def test_finding_the_handler(lambda_, handler, files, found):
    sources = {file: HANDLER.format(name) for file, name in files.items()}
    assert lambda_(sources, handler).call().json() == found


def test_the_root_logger_has_a_handler(lambda_):
    source = """
        import logging
        logging.getLogger().setLevel(logging.INFO)
        def handler(event, context):
            logging.debug("hidden")
            logging.getLogger("shop").info("shown")
        """
    runtime = lambda_(source)
    runtime.call()
    [(request, line)] = runtime.log()
    assert re.fullmatch(rf"\[INFO]\t[\d-]+T[\d:]+\.\d{{3}}Z\t{request}\tshown", line)


def test_pythons_own_values_in_results(lambda_):
    source = """
        import base64, decimal, http
        RESULTS = {
            "/decimal": [decimal.Decimal("1.5"), decimal.Decimal(2)],
            "/bytes": {"statusCode": http.HTTPStatus.CREATED, "isBase64Encoded": True,
                       "body": base64.b64encode(b"\\xff")},
            "/set": {1},
        }
        async def handler(event, context): return RESULTS[event["rawPath"]]
        """
    runtime = lambda_(source)
    assert runtime.call("GET", "/decimal").json() == [1.5, 2]
    image = runtime.call("GET", "/bytes")
    assert (image.status, image.body) == (201, b"\xff")
    refused = runtime.call("GET", "/set")
    assert (refused.status, "set is not JSON serializable" in refused.text) == (500, True)


@pytest.mark.toolchain
def test_boto3_is_preinstalled_and_gives_way_to_the_functions_own_packages(lambda_):
    source = """
        import boto3, jmespath
        def handler(event, context): return [boto3.Session().region_name, jmespath.OWN]
        """
    files = {"app.py": source, "jmespath/__init__.py": "OWN = True"}
    runtime = lambda_(files, libraries=python_libraries("lambda"))
    assert runtime.call().json() == ["us-east-1", True]
