package kaon.serve;

import java.util.List;

/** What comes before the body of a request or a reply. */
record Head(String firstLine, Multimap.Headers headers) {
    /** The first value, or null. */
    String header(String name) {
        List<String> values = headers.all(name);
        return values.isEmpty() ? null : values.get(0);
    }

    /** A header whose value is percent-encoded. */
    String attribute(String name, String fallback) {
        String value = header(name);
        return value == null || value.isEmpty() ? fallback : Media.unescape(value);
    }

    /** A request has its method and target there; a reply its version and status. */
    String word(int index) {
        return firstLine.split(" ", 3)[index];
    }
}
