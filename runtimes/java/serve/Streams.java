package kaon.serve;

import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;
import java.util.Iterator;
import java.util.stream.BaseStream;
import java.util.stream.Stream;
import kaon.Response;

/** Sends a stream's items as they come. The head waits for the first, which may yet fail. */
final class Streams {
    private static final String JSON_LINES = "application/x-ndjson";
    private static final int READ_SIZE = 64 << 10;

    private final Replies replies;
    private final Response response;
    private boolean started;

    /** Unwinds a stream whose head was all that the caller wanted. */
    private static final class Enough extends RuntimeException {
        private static final long serialVersionUID = 1;
    }

    private Streams(Replies replies, Response response) {
        this.replies = replies;
        this.response = response;
    }

    static boolean isStream(Object body) {
        return body instanceof BaseStream || body instanceof Iterator
                || body instanceof InputStream;
    }

    /** The reply may have begun by now, so an error in the function's clean-up is only logged. */
    static void close(Object body) {
        if (isStream(body) && body instanceof AutoCloseable source) {
            try {
                source.close();
            } catch (Exception error) {
                Failures.log(error);
            }
        }
    }

    static void send(Replies replies, Response response) throws IOException {
        Streams stream = new Streams(replies, response);
        try {
            stream.drain(response.body());
            replies.write(stream.start(Payload.BYTES) + "0\r\n\r\n", Wire.NOTHING, "");
        } catch (Enough headOnly) {
            return;
        } catch (Replies.Hangup hangup) {
            throw hangup;
        } catch (Throwable error) {
            if (!stream.started) {
                throw error;
            }
            Failures.log(error);
            throw new Replies.Hangup();
        }
    }

    private void drain(Object source) throws IOException {
        if (source instanceof Stream<?> items) {
            items.sequential().forEachOrdered(this::sendItem); // its iterator would hold items back
        } else if (source instanceof BaseStream<?, ?> numbers) {
            numbers.iterator().forEachRemaining(this::sendItem);
        } else if (source instanceof Iterator<?> items) {
            items.forEachRemaining(this::sendItem);
        } else if (source instanceof InputStream input) {
            byte[] block = new byte[READ_SIZE];
            for (int size = input.read(block); size >= 0; size = input.read(block)) {
                sendItem(Arrays.copyOf(block, size));
            }
        }
    }

    /** The head the first time, and after that nothing. */
    private String start(String type) {
        if (started) {
            return "";
        }
        String head = Replies.head(response, type) + "transfer-encoding: chunked\r\n\r\n";
        started = true;
        if (!replies.wantsBody()) {
            replies.write(head, Wire.NOTHING, "");
            throw new Enough();
        }
        return head;
    }

    private void sendItem(Object item) {
        Payload payload = Payload.of(item);
        boolean isLine = payload.type().equals(Payload.JSON);
        String head = start(isLine ? JSON_LINES : payload.type());
        if (callerHasGone()) {
            throw new Replies.Hangup();
        }
        int size = payload.body().length + (isLine ? 1 : 0);
        if (size == 0) { // an empty chunk would end the stream
            replies.write(head, Wire.NOTHING, "");
        } else {
            String ending = isLine ? "\n\r\n" : "\r\n";
            replies.write(head + Integer.toHexString(size) + "\r\n", payload.body(), ending);
        }
    }

    private boolean callerHasGone() {
        try {
            return replies.wire().peerHasGone();
        } catch (IOException reset) {
            return true;
        }
    }
}
