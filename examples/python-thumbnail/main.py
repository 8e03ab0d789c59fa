"""curl --data-binary @photo.jpg 'localhost:8080/python-thumbnail?size=64' -o small.png"""

from io import BytesIO

from kaon import Context, Event, Response
from PIL import Image, ImageOps, UnidentifiedImageError


def handler(event: Event, context: Context) -> Response:
    size = event.query.get("size", "128")
    if not size.isdecimal() or int(size) == 0:
        return context.response("size is a number of pixels\n", 400)
    try:
        original = Image.open(BytesIO(event.body))
    except UnidentifiedImageError:
        return context.response("send an image as the body\n", 400)

    original.thumbnail((int(size), int(size)))
    output = BytesIO()
    ImageOps.exif_transpose(original).convert("RGBA").save(output, "PNG")
    return context.response(output.getvalue(), 200, {"Content-Type": "image/png"})
