package kaon;

import java.util.AbstractMap;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;

/** A reply with a status and headers. Its body is whatever else a handler may return. */
public final class Response {
    private final Object body;
    private final int status;
    private final List<Map.Entry<String, String>> headers = new ArrayList<>();

    public Response(Object body, int status) {
        if (status < 200 || status > 599) {
            throw new IllegalArgumentException(
                    "a status is a number from 200 to 599, not " + status);
        }
        this.body = body;
        this.status = status;
    }

    /** Adds a header, which may be there already. A null value adds nothing. */
    public Response header(String name, Object value) {
        if (value != null) {
            headers.add(new AbstractMap.SimpleImmutableEntry<>(name, value.toString()));
        }
        return this;
    }

    public Object body() {
        return body;
    }

    public int status() {
        return status;
    }

    public List<Map.Entry<String, String>> headers() {
        return Collections.unmodifiableList(headers);
    }
}
