"""Answers an image with a small copy of it."""

from io import BytesIO

from kaon import Context, Event, Response
from PIL import Image, ImageOps

LARGEST = 1024


def shrink(original: bytes, size: int) -> bytes:
    image = Image.open(BytesIO(original))
    image.thumbnail((size, size))
    # A phone stores its pictures unturned, with a note of which way is up.
    upright = ImageOps.exif_transpose(image)
    output = BytesIO()
    upright.save(output, "WEBP")
    return output.getvalue()


def handler(event: Event, context: Context) -> Response:
    size = event.query.get("size", "128")
    if not size.isdecimal() or not 1 <= int(size) <= LARGEST:
        return context.response(f"size is a number of pixels, from 1 to {LARGEST}\n", 400)
    try:
        thumbnail = shrink(event.body, int(size))
    except Image.DecompressionBombError:
        return context.response("the image has too many pixels\n", 413)
    except OSError:
        return context.response("send an image as the body\n", 400)
    return context.response(thumbnail, 200, {"Content-Type": "image/webp"})
