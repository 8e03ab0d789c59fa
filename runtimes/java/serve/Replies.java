package kaon.serve;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import kaon.Response;

/** Turns what a handler returns into the one reply to a request. */
record Replies(Wire wire, boolean wantsBody) {
    private static final String TOKEN_MARKS = "!#$%&'*+-.^_`|~";
    private static final List<String> FRAMING_HEADERS =
            List.of("connection", "content-length", "transfer-encoding");

    /** Ends a connection that can carry no more, with nothing to report. */
    static final class Hangup extends RuntimeException {
        private static final long serialVersionUID = 1;
    }

    /** Throws Hangup, or else has sent nothing when it throws. */
    void send(Object returned) throws IOException {
        Object result = returned instanceof Optional<?> optional ? optional.orElse(null) : returned;
        Response response = result instanceof Response given
                ? given
                : new Response(result, result == null ? 204 : 200);
        try {
            if (response.status() == 204 || response.status() == 304) {
                write(head(response, "") + "\r\n", Wire.NOTHING, "");
            } else if (Streams.isStream(response.body())) {
                Streams.send(this, response);
            } else {
                sendWhole(response);
            }
        } finally {
            Streams.close(response.body());
        }
    }

    void sendWhole(Response response) {
        Payload payload = Payload.of(response.body());
        sendWhole(head(response, payload.type()), payload.body());
    }

    void sendFailure(Throwable error) {
        String kind = error instanceof OutOfMemoryError ? "out-of-memory" : "handler";
        Payload trace = Payload.of(Failures.log(error));
        String head = "HTTP/1.1 500 \r\nkaon-failure: " + kind + "\r\n" + typeLine(trace.type());
        sendWhole(head, trace.body());
    }

    private void sendWhole(String head, byte[] body) {
        String framing = "content-length: " + body.length + "\r\n\r\n";
        write(head + framing, wantsBody ? body : Wire.NOTHING, "");
    }

    void write(String before, byte[] data, String after) {
        try {
            wire.write(before, data, after);
        } catch (IOException gone) {
            throw new Hangup();
        }
    }

    static String typeLine(String type) {
        return type.isEmpty() ? "" : "content-type: " + type + "\r\n";
    }

    /** Lacks the framing header and the blank line. */
    static String head(Response response, String defaultType) {
        StringBuilder head = new StringBuilder("HTTP/1.1 " + response.status() + " \r\n");
        boolean hasType = false;
        for (Map.Entry<String, String> header : response.headers()) {
            check(header.getKey(), header.getValue());
            String name = Media.lowerCase(header.getKey());
            if (!FRAMING_HEADERS.contains(name) && !name.startsWith("kaon-")) {
                hasType |= name.equals("content-type");
                head.append(header.getKey() + ": " + header.getValue() + "\r\n");
            }
        }
        return head.append(hasType ? "" : typeLine(defaultType)).toString();
    }

    private static void check(String name, String value) {
        if (name.isEmpty() || !name.chars().allMatch(Replies::isTokenCharacter)) {
            throw new IllegalArgumentException(JsonWriter.write(name) + " is not a header name");
        }
        if (value.chars().anyMatch(c -> c < ' ' && c != '\t' || c == 127)) {
            throw new IllegalArgumentException(
                    "the value of the header " + name + " has a control character");
        }
    }

    private static boolean isTokenCharacter(int c) {
        return c < 128 && (Character.isLetterOrDigit(c) || TOKEN_MARKS.indexOf(c) >= 0);
    }
}
