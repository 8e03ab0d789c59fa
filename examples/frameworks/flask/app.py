"""curl 'localhost:8080/python-flask/?name=you'"""

from flask import Flask, request, url_for

app = Flask(__name__)


@app.get("/")
def hello() -> dict[str, str]:
    return {"hello": request.args.get("name", "world"), "more": url_for("about")}


@app.get("/about")
def about() -> dict[str, object]:
    context = request.environ["kaon.context"]
    return {"function": context.function_name, "revision": context.revision}
