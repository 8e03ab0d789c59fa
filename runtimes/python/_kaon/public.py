"""What `import kaon` gives. starter/kaon.pyi describes it to editors."""

from _kaon.event import BadRequest, CallError, Context, Event
from _kaon.fields import Fields, Headers
from _kaon.media import Upload
from _kaon.replies import Response

__all__ = ["BadRequest", "CallError", "Context", "Event", "Fields", "Headers", "Response", "Upload"]
