package kaon;

import java.nio.charset.StandardCharsets;

/** Another function's reply with a status from 400. */
public class CallException extends RuntimeException {
    private static final long serialVersionUID = 1;
    private static final int LONGEST_QUOTE = 1000;

    private final int status;
    private final String kind;
    private final byte[] body;

    public CallException(String function, int status, String kind, byte[] body) {
        super(function + " answered " + status + (kind == null ? "" : " (" + kind + ")") + ": "
                + quote(body));
        this.status = status;
        this.kind = kind;
        this.body = body;
    }

    private static String quote(byte[] body) {
        int length = Math.min(body.length, LONGEST_QUOTE);
        return new String(body, 0, length, StandardCharsets.UTF_8).trim();
    }

    public int status() {
        return status;
    }

    /** Kaon-Error, such as "timeout"; null if the function chose the status. */
    public String kind() {
        return kind;
    }

    public byte[] body() {
        return body;
    }
}
